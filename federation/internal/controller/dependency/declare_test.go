package dependency

import (
	"errors"
	"testing"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// declareNothing returns a function that declares a workload without dependencies. That makes no request to a cluster.
func declareNothing(t testing.TB) func() Report {
	member := east.DeepCopy()
	member.Spec.AllowedNamespaces = []string{"*"}
	fleet := cluster.NewFleet(t.Context(), protocol.Timing{})
	fleet.Set(member, nil, errors.New("it has no kubeconfig"))
	c := newController(fleet, func(capacity.WorkloadKey) { t.Error("the workload was enqueued") })
	w := workload(t, false, `template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web}]}}`)
	key := capacity.WorkloadKey{Kind: kinds.Deployment, Namespace: "shop", Name: "web"}
	wants := []Want{{Member: fleet.Views()[0], Revisions: []render.Revision{render.RevisionOf(w)}, Write: true}}
	return func() Report { return c.Declare(key, w, &v1.WorkloadStatus{}, wants) }
}

func TestNoDependenciesCostNoWaitAndNoAllocation(t *testing.T) {
	declare := declareNothing(t)
	if report := declare(); report.Provisional || len(report.Members)+len(report.Warnings) > 0 {
		t.Errorf("the first report is %+v, want an empty one", report)
	}
	if allocations := testing.AllocsPerRun(100, func() { declare() }); allocations > 0 {
		t.Errorf("a later declaration makes %v allocations", allocations)
	}
}

func BenchmarkDeclareUnchanged(b *testing.B) {
	declare := declareNothing(b)
	for b.Loop() {
		declare()
	}
}
