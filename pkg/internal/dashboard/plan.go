package dashboard

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"shoal.dev/shoal/federation"
	"shoal.dev/shoal/internal/limits"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/internal/fleetview"
	"shoal.dev/shoal/pkg/internal/forecast"
)

// disconnectAfter spares the members the watches of a dashboard that was left open.
const disconnectAfter = 10 * time.Minute

type planRequest struct {
	Lose      []string `json:"lose"`
	Namespace string   `json:"namespace"`
	Workload  string   `json:"workload"`
	Replicas  *int32   `json:"replicas"`
}

func (s *Server) plan(ctx context.Context, r *http.Request) (report *forecast.Report, err error) {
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
func (s *Server) question(ctx context.Context, request planRequest) (q forecast.Live, err error) {
	switch {
	case request.Replicas != nil && request.Workload == "":
		return q, problemf(http.StatusBadRequest, "replicas is for one workload; name it in workload")
	case request.Replicas != nil && (*request.Replicas < 0 || *request.Replicas > limits.Count):
		return q, problemf(http.StatusBadRequest, "replicas must be from 0 to %d", limits.Count)
	case request.Workload != "" && request.Namespace == "":
		return q, problemf(http.StatusBadRequest, "namespace is missing; give that of the workload")
	case request.Namespace != "":
		if err := s.scope.admit(request.Namespace); err != nil {
			return q, err
		}
	}

	var members v1.MemberClusterList
	if err := s.host.List(ctx, &members); err != nil {
		return q, err
	}
	q.Members, q.Lose = members.Items, request.Lose
	for _, name := range q.Lose {
		if _, err := fleetview.FindMember(q.Members, name); err != nil {
			return q, problemf(http.StatusUnprocessableEntity, "lose: %v", err)
		}
	}
	q.Show = func(w v1.Workload) bool {
		return s.scope.has(w.GetNamespace()) && (request.Namespace == "" || w.GetNamespace() == request.Namespace)
	}
	if request.Workload == "" {
		return q, nil
	}

	workloads, err := fleetview.List(ctx, s.host, request.Namespace)
	if err != nil {
		return q, err
	}
	subject, err := fleetview.Pick(workloads, fleetview.Where(request.Namespace), request.Workload)
	if err != nil {
		return q, problemf(http.StatusUnprocessableEntity, "workload: %v", err)
	}
	if request.Replicas != nil {
		subject.WorkloadSpec().Replicas = request.Replicas
	}
	q.Workloads = []v1.Workload{subject}
	q.Show = func(w v1.Workload) bool { return fleetview.Compare(w, subject) == 0 }
	return q, nil
}

// planner answers one question at a time. It connects to the members for the first, and lets go when none follows.
type planner struct {
	host      *rest.Config
	options   federation.ObserveOptions
	questions chan pendingPlan
}

type pendingPlan struct {
	ctx      context.Context
	question forecast.Live
	result   chan planResult
}

type planResult struct {
	report *forecast.Report
	err    error
}

func newPlanner(options Options) *planner {
	return &planner{host: options.Config, options: options.ObserveOptions, questions: make(chan pendingPlan)}
}

var errPlanOverdue = problemf(http.StatusGatewayTimeout, "the members have not all been read yet; ask again")

func (p *planner) ask(ctx context.Context, question forecast.Live) (*forecast.Report, error) {
	pending := pendingPlan{ctx, question, make(chan planResult, 1)}
	select {
	case p.questions <- pending:
	case <-ctx.Done():
		return nil, errPlanOverdue
	}
	select {
	case result := <-pending.result:
		return result.report, result.err
	case <-ctx.Done():
		return nil, errPlanOverdue
	}
}

func (p *planner) run(ctx context.Context) {
	for {
		select {
		case first := <-p.questions:
			p.answerWhileAsked(ctx, first)
		case <-ctx.Done():
			return
		}
	}
}

// answerWhileAsked goes on connecting even if the first caller gives up, so that the next need not start over.
func (p *planner) answerWhileAsked(ctx context.Context, pending pendingPlan) {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	stuck := time.AfterFunc(disconnectAfter, disconnect)
	observer, err := federation.Observe(ctx, p.host, p.options)
	stuck.Stop()
	if errors.Is(err, context.Canceled) {
		err = errPlanOverdue
	}
	if err != nil {
		pending.result <- planResult{err: err}
		return
	}
	for {
		report, err := pending.question.Plan(pending.ctx, observer)
		pending.result <- planResult{report, err}
		select {
		case pending = <-p.questions:
		case <-time.After(disconnectAfter):
			return
		case <-ctx.Done():
			return
		}
	}
}
