package dashboard

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/plan"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

type planRequest struct {
	Lose      []string `json:"lose"`
	Namespace string   `json:"namespace"`
	Workload  string   `json:"workload"`
	Replicas  *int32   `json:"replicas"`
}

func (s *Server) plan(ctx context.Context, r *http.Request) (report *plan.Report, err error) {
	var request planRequest
	if err := decodeBody(r, &request); err != nil {
		return nil, err
	}
	question, err := s.question(ctx, request)
	if err == nil {
		report, err = s.planner.ask(ctx, question)
	}
	if apierrors.IsForbidden(err) {
		return nil, problemf(http.StatusForbidden, "a plan reads every member, its Secret and every workload, but %v", err)
	}
	return report, err
}

// question finds all that can be wrong with a request before any member is read.
func (s *Server) question(ctx context.Context, request planRequest) (q plan.Live, err error) {
	switch {
	case request.Replicas != nil && request.Workload == "":
		return q, problemf(http.StatusBadRequest, "replicas is for one workload; name it in workload")
	case request.Replicas != nil && (*request.Replicas < 0 || *request.Replicas > kinds.MaxCount):
		return q, problemf(http.StatusBadRequest, "replicas must be from 0 to %d", kinds.MaxCount)
	case request.Workload != "" && request.Namespace == "":
		return q, problemf(http.StatusBadRequest, "namespace is missing; give that of the workload")
	case request.Namespace != "":
		if err := s.scope.admit(request.Namespace); err != nil {
			return q, err
		}
	}

	q.Lose = request.Lose
	if q.Members, err = status.ListMembers(ctx, s.host); err != nil {
		return q, err
	}
	if err := status.CheckMemberNames("lose", q.Members, q.Lose); err != nil {
		return q, problemf(http.StatusUnprocessableEntity, "%v", err)
	}
	q.Show = func(w v1.Workload) bool {
		return s.scope.has(w.GetNamespace()) && (request.Namespace == "" || w.GetNamespace() == request.Namespace)
	}
	if request.Workload == "" {
		return q, nil
	}

	workloads, err := status.List(ctx, s.host, request.Namespace)
	if err != nil {
		return q, err
	}
	subject, err := status.Pick(workloads, status.Where(request.Namespace), request.Workload)
	if err != nil {
		return q, problemf(http.StatusUnprocessableEntity, "workload: %v", err)
	}
	if request.Replicas != nil {
		subject.WorkloadSpec().Replicas = request.Replicas
	}
	q.Workloads = []v1.Workload{subject}
	q.Show = func(w v1.Workload) bool { return status.Compare(w, subject) == 0 }
	return q, nil
}
