package simulation_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

func deployment(name string) v1.Workload {
	w := &v1.FleetDeployment{}
	w.Namespace, w.Name = "shop", name
	spec := w.WorkloadSpec()
	spec.Replicas = new(int32(4))
	spec.Template.Spec.Containers = []corev1.Container{{Image: "v1"}}
	return w
}

// In each case member b's caches are stale, something happens in b, and then a faulty planner empties member a of the
// workload "web" without waiting for replacements.
func TestOnlyALossInTheSameWorkloadExcusesAWrite(t *testing.T) {
	tests := map[string]struct {
		event       func(b *simulation.Member, web, other *simulation.App)
		wantExcused bool
	}{
		"the MemberCluster is edited": {event: func(b *simulation.Member, _, _ *simulation.App) {
			b.Edit(func(c *v1.MemberCluster) { c.Labels = map[string]string{"team": "shop"} })
		}},
		"another workload's copy is deleted": {event: func(b *simulation.Member, _, other *simulation.App) { b.DeleteCopy(other) }},
		"the workload's copy gains replicas": {event: func(b *simulation.Member, web, _ *simulation.App) { b.Drift(web, "kubectl", 3) }},
		"the workload's copy is deleted": {wantExcused: true,
			event: func(b *simulation.Member, web, _ *simulation.App) { b.DeleteCopy(web) }},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := simulation.New()
			w.Join("a", 30)
			b := w.Join("b", 30)
			web, other := w.Apply(deployment("web")), w.Apply(deployment("other"))
			w.Run(time.Minute)

			b.StaleCopies(time.Minute)
			b.StalePods(time.Minute)
			test.event(b, web, other)
			w.Plan = func(in scheduler.Input) scheduler.Decision {
				decision := scheduler.Plan(in)
				for i := range decision.Steps {
					if step := &decision.Steps[i]; step.Member == "a" && in.Workload.GetName() == "web" {
						step.Replicas = 0
					}
				}
				return decision
			}
			web.Annotate("replan", "now")
			w.Run(time.Second)

			if got := web.Counts(); got[0] != '0' {
				t.Fatalf("member a was not emptied: the counts are %s", got)
			}
			if excused := w.Broken == nil; excused != test.wantExcused || !excused && w.Broken.Promise != simulation.NoWorse {
				t.Errorf("got %v, want excused to be %t", w.Broken, test.wantExcused)
			}
		})
	}
}
