package command

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/plan"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

func (o *planOptions) planLive(ctx context.Context, env *environment) (*plan.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	report, err := o.askFleet(ctx, env)
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w\nA live plan reads every member and workload; 'shoal plan --offline' and 'shoal status' need less", err)
	}
	return report, err
}

func (o *planOptions) askFleet(ctx context.Context, env *environment) (*plan.Report, error) {
	question, err := o.question(ctx, env)
	if err != nil {
		return nil, err
	}
	observer, err := o.reading.start(ctx, env)
	if err != nil {
		return nil, err
	}
	return question.Plan(ctx, observer)
}

// question finds all that can be wrong with the command line before any member is read.
func (o *planOptions) question(ctx context.Context, env *environment) (q plan.Live, err error) {
	q.Lose = o.lose
	if q.Members, err = env.members(ctx); err != nil {
		return q, err
	}
	if err := status.CheckMemberNames("--lose", q.Members, q.Lose); err != nil {
		return q, err
	}
	if q.Workloads, err = o.admitFiles(ctx, env); err != nil {
		return q, err
	}
	// A guard that looked only at the context's namespace would pass while the others fall short.
	all := o.allNamespaces || len(o.lose) > 0 && o.ref == "" && *env.configFlags.Namespace == ""
	onHost := ""
	if len(q.Workloads) == 0 {
		onHost = o.ref
	}
	scope, err := env.workloadScope(ctx, onHost, all)
	if err != nil {
		return q, err
	}
	if scope.Only != nil {
		q.Workloads = []v1.Workload{scope.Only}
	}
	o.where = status.Where(scope.Namespace)

	subjects := q.Workloads
	if o.ref != "" {
		w, err := status.Pick(q.Workloads, "in the files", o.ref)
		if err != nil {
			return q, err
		}
		subjects = []v1.Workload{w}
	}
	everything := o.ref == "" && (len(subjects) == 0 || o.allNamespaces || len(o.lose) > 0)
	q.Show = func(w v1.Workload) bool {
		return everything && (all || w.GetNamespace() == scope.Namespace) ||
			slices.ContainsFunc(subjects, func(subject v1.Workload) bool { return status.Compare(subject, w) == 0 })
	}
	return q, o.scale(subjects)
}

// admitFiles returns the workloads of -f, as the host would store them.
func (o *planOptions) admitFiles(ctx context.Context, env *environment) ([]v1.Workload, error) {
	if len(o.files.Names) == 0 {
		return nil, nil
	}
	host, namespace, err := env.clientAndNamespace()
	if err != nil {
		return nil, err
	}
	files, err := o.load(env, namespace, plan.AdmitOnHost(ctx, host, func(why error) { env.warnf("%v", why) }))
	if err != nil {
		return nil, err
	}
	if len(files.Members) > 0 {
		env.warnf("the MemberClusters in the files count only with --offline; this plan uses the host's")
	}
	return files.Workloads, nil
}
