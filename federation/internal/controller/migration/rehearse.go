package migration

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds/reader"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// DryRun makes a Migration's checks, and changes nothing.
type DryRun struct {
	Host client.Reader
	// Connect returns a client of a member, as Shoal's own account there.
	Connect func(member string) (kubernetes.Interface, error)
	// Forecast returns the status that the scheduler would give a workload.
	Forecast func(v1.Workload) (v1.WorkloadStatus, error)
}

// Run says what the Migration would do, in clauses that follow "it would". If it would fail, the error is the cause.
func (r DryRun) Run(ctx context.Context, m *v1.Migration) ([]string, error) {
	m = m.DeepCopy()
	rehearse := r.pod
	if m.Spec.Workload != nil {
		rehearse = r.replicas
	}
	plan, err := rehearse(ctx, m)
	if err != nil {
		return nil, err
	}
	var all v1.MigrationList
	if err := r.Host.List(ctx, &all, client.InNamespace(m.Namespace)); err != nil {
		return nil, err
	}
	if other := ahead(m, all.Items); other != nil {
		plan = append([]string{"wait for Migration " + other.Name + ", which moves the same pods"}, plan...)
	}
	return plan, nil
}

func (r DryRun) pod(ctx context.Context, m *v1.Migration) ([]string, error) {
	cluster, err := getMember(ctx, r.Host, m.Spec.From.Cluster)
	if err != nil {
		return nil, err
	}
	if closed := closedTo(cluster, m.Namespace); closed != nil {
		return nil, closed
	}
	kube, err := r.Connect(cluster.Name)
	if err != nil {
		return nil, err
	}
	site := site{kube, m.Namespace}
	found, err := site.identify(ctx, r.Host, m, cluster)
	if err != nil {
		return nil, err
	}
	m.Status.Subject, m.Status.Pod = found.subject, &found.move
	d, err := site.check(ctx, m, found)
	if err != nil {
		return nil, err
	}
	if d.verdict == moved {
		return []string{"do nothing: " + d.message}, nil
	}
	budget, err := site.evictionRefusal(ctx, found.pod)
	return outline(m, budget), err
}

func outline(m *v1.Migration, budget string) (plan []string) {
	would := func(format string, args ...any) { plan = append(plan, fmt.Sprintf(format, args...)) }
	pod, origin, target, owner := m.Spec.From.Pod, m.Status.Pod.Node, m.Spec.To.Node, m.Status.Pod.Owner
	method := methodOf(m)
	if m.Spec.Checkpoint {
		would("have the kubelet of %s checkpoint the containers of %s (not tried in a dry run)", origin, pod)
	}
	if method == bySurging {
		would("start a replacement for %s on %s, and wait until it is available", pod, target)
		if budget != "" {
			would("wait, unless the replacement makes up for this: %s", budget)
		}
		if owner == nil {
			would("evict %s from %s", pod, origin)
		} else {
			would("hand the replacement to %s %s, which removes %s from %s", owner.Kind, owner.Name, pod, origin)
		}
		return plan
	}
	if budget != "" {
		would("wait for leave to evict %s: %s", pod, budget)
	}
	would("evict %s from %s, and wait until it has stopped", pod, origin)
	if method == byGating {
		would("start its replacement on %s, and wait until that is available", target)
	} else {
		would("start it on %s, and wait until it is available", target)
	}
	return plan
}

func (r DryRun) replicas(ctx context.Context, m *v1.Migration) ([]string, error) {
	m.Status.Subject = subjectOf(*m.Spec.Workload)
	w, err := reader.GetWorkload(ctx, r.Host, m.Namespace, *m.Spec.Workload)
	if err != nil {
		return nil, err
	}
	if _, err := checkReplicas(ctx, r.Host, m, w); err != nil {
		return nil, err
	}
	request := requestOf(m)
	after, err := r.Forecast(withRequest(w, request))
	switch move := after.Move; {
	case err != nil:
		return nil, err
	case move == nil:
		return nil, fmt.Errorf("%s cannot be planned now; see 'shoal status %s'", m.Status.Subject, w.GetName())
	case move.Phase == v1.MoveRefused:
		return nil, failf(reasonRefused, "%s", move.Message)
	case move.Phase == v1.MoveWaiting:
		return nil, failf(reasonTimedOut, "the move would wait, and time out unless this changes: %s", move.Message)
	}
	what := describeReplicas(m, after.Move.Ordinals)
	steps := []string{"start " + what + " in " + request.To + ", and wait until available", "stop " + what + " in " + request.From}
	if request.StopFirst || after.Move.Ordinals != nil {
		slices.Reverse(steps)
	}
	var shares []string
	for _, c := range after.Clusters {
		if c.DesiredReplicas > 0 || c.Name == request.From {
			shares = append(shares, fmt.Sprintf("%s=%d", c.Name, c.DesiredReplicas))
		}
	}
	return append(steps, "leave the shares at "+strings.Join(shares, ", ")), nil
}
