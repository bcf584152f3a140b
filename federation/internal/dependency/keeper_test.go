package dependency

import (
	"errors"
	"testing"

	"shoal.dev/shoal/federation/internal/member"
	"shoal.dev/shoal/federation/internal/observe"
	"shoal.dev/shoal/internal/failover"
	"shoal.dev/shoal/internal/render"
)

// declareNothing returns a pass's declaration for a workload without dependencies. It needs no cluster, having nothing to do.
func declareNothing(t testing.TB) func() Report {
	cluster := east.DeepCopy()
	cluster.Spec.AllowedNamespaces = []string{"*"}
	fleet := member.NewFleet(t.Context(), failover.Timing{})
	fleet.Set(cluster, nil, errors.New("it has no kubeconfig"))
	k := newKeeper(t.Context(), fleet, func(observe.Owner) { t.Error("the workload was woken") })
	w := workload(t, false, `template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web}]}}`)
	key := observe.Owner{Kind: member.Deployment, Namespace: "shop", Name: "web"}
	wants := []Want{{Member: fleet.Views()[0], Revisions: []render.Revision{render.RevisionOf(w)}, Write: true}}
	return func() Report { return k.Declare(key, w, wants) }
}

func TestNoDependenciesCostNoWaitAndNoAllocation(t *testing.T) {
	declare := declareNothing(t)
	if report := declare(); report.Provisional || len(report.Members)+len(report.Warnings) > 0 {
		t.Errorf("the first report is %+v, want an empty one", report)
	}
	if allocations := testing.AllocsPerRun(100, func() { declare() }); allocations > 0 {
		t.Errorf("a later pass makes %v allocations", allocations)
	}
}

func BenchmarkDeclareUnchanged(b *testing.B) {
	declare := declareNothing(b)
	for b.Loop() {
		declare()
	}
}
