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
	report, err := o.forecast(ctx, env)
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w\nA live plan reads every member and workload; 'shoal plan --offline' and 'shoal status' need less", err)
	}
	return report, err
}

func (o *planOptions) forecast(ctx context.Context, env *environment) (*plan.Report, error) {
	query, err := o.buildQuery(ctx, env)
	if err != nil {
		return nil, err
	}
	observer, err := o.observe.start(ctx, env)
	if err != nil {
		return nil, err
	}
	return query.Plan(ctx, observer)
}

// buildQuery validates the whole command line first, because reading the members is slow.
func (o *planOptions) buildQuery(ctx context.Context, env *environment) (query plan.Live, err error) {
	query.Lose = o.lose
	if query.Members, err = env.members(ctx); err != nil {
		return query, err
	}
	if err := status.CheckMemberNames("--lose", query.Members, query.Lose); err != nil {
		return query, err
	}
	if query.Workloads, err = o.admitFiles(ctx, env); err != nil {
		return query, err
	}
	query.FromFiles = len(query.Workloads) > 0
	// --lose covers all namespaces by default. Otherwise it could pass in CI while workloads in other namespaces fall
	// short.
	all := o.allNamespaces || len(o.lose) > 0 && o.ref == "" && *env.configFlags.Namespace == ""
	onHost := ""
	if len(query.Workloads) == 0 {
		onHost = o.ref
	}
	scope, err := env.workloadScope(ctx, onHost, all)
	if err != nil {
		return query, err
	}
	if scope.Only != nil {
		query.Workloads = []v1.Workload{scope.Only}
	}
	o.where = status.Where(scope.Namespace)

	selected := query.Workloads
	if o.ref != "" {
		w, err := status.Pick(query.Workloads, "in the files", o.ref)
		if err != nil {
			return query, err
		}
		selected = []v1.Workload{w}
	}
	everything := o.ref == "" && (len(selected) == 0 || o.allNamespaces || len(o.lose) > 0)
	query.Show = func(w v1.Workload) bool {
		return everything && (all || w.GetNamespace() == scope.Namespace) ||
			slices.ContainsFunc(selected, func(s v1.Workload) bool { return status.Compare(s, w) == 0 })
	}
	return query, o.scale(selected)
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
