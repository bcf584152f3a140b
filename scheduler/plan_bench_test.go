package scheduler_test

import (
	"fmt"
	"testing"

	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

// atRest is the input of a workload that runs as planned. With entries, each member has a weight of its own.
func atRest(size int, replicas int32, entries bool) scheduler.Input {
	w := deployment("")
	w.Spec.Replicas = &replicas
	in := scheduler.Input{Now: simulation.Epoch, Workload: w, Revision: "v1"}
	for i := range size {
		name := fmt.Sprintf("member-%05d", i)
		in.Members = append(in.Members, member(name, holding(1_000_000)))
		if entries {
			w.Spec.Placement.Clusters = append(w.Spec.Placement.Clusters, v1.ClusterEntry{Name: name, Weight: new(int32(1 + i*7919%100))})
		}
	}
	counts := map[string]int32{}
	for _, step := range scheduler.Plan(in).Steps {
		counts[step.Member] = step.Replicas
	}
	for i := range in.Members {
		if n := counts[in.Members[i].Cluster.Name]; n > 0 {
			in.Members[i] = member(in.Members[i].Cluster.Name, running(n), holding(1_000_000))
		}
	}
	w.Status = scheduler.Plan(in).Status
	return in
}

func benchmarkPlan(b *testing.B, name string, in scheduler.Input) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			scheduler.Plan(in)
		}
	})
}

func BenchmarkPlanOfAMillionReplicas(b *testing.B) {
	for _, size := range []int{100, 1000, 10_000} {
		benchmarkPlan(b, fmt.Sprintf("equal/members=%d", size), atRest(size, 1_000_000, false))
		benchmarkPlan(b, fmt.Sprintf("weighted/members=%d", size), atRest(size, 1_000_000, true))
	}
}

func BenchmarkPlanWhenOneOf100MembersIsLost(b *testing.B) {
	for _, holders := range []int32{3, 10, 100} {
		in := atRest(100, holders, false)
		for i := range in.Members {
			if m := &in.Members[i]; m.Copy != nil {
				pulses := []protocol.ProbeResult{{ProbedAt: in.Now, Since: in.Now}, {ProbedAt: in.Now, Since: in.Now, Answers: true}}
				protocol.SetClocks(in.Now, pulses, protocol.Timing{})
				m.Contact, m.Clocks, in.Now = scheduler.Silent, pulses[0].Clocks, in.Now.Add(minute)
				break
			}
		}
		benchmarkPlan(b, fmt.Sprintf("holders=%d", holders), in)
	}
}
