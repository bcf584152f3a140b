package scheduler

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"shoal.dev/shoal/scheduler/internal/webster"
)

// DisruptionBudget is a PodDisruptionBudget that was written for the pods of the whole fleet.
type DisruptionBudget struct {
	// One of MinAvailable and MaxUnavailable is set, as in the PodDisruptionBudget.
	MinAvailable, MaxUnavailable *intstr.IntOrString
	// Replicas is the desired count of the pods that it selects.
	Replicas int32
	// Placed holds, in the order of the members' names, how many of them each member has room to run.
	Placed []int32
}

// Divide returns how many disruptions the budget allows in all, and each member's maxUnavailable. If it allows any,
// each member gets at least 1, or its nodes could never be drained. The sum can therefore exceed the total.
func (b DisruptionBudget) Divide() (total int32, maxUnavailable []int32) {
	// Kubernetes rounds both percentages up.
	required := portion(b.MinAvailable, "0%", int(b.Replicas), true)
	if b.MaxUnavailable != nil {
		required = max(0, int(b.Replicas)-portion(b.MaxUnavailable, "0%", int(b.Replicas), true))
	}
	allocations := make([]*webster.Allocation, len(b.Placed))
	placed := 0
	for i, replicas := range b.Placed {
		allocations[i] = &webster.Allocation{Weight: min(int(replicas), highestWeight), Min: 1, Limit: int(replicas), TieBreak: uint64(i)}
		placed += int(replicas)
	}
	allowed := max(0, placed-required)
	webster.Fill(allocations, allowed)

	maxUnavailable = make([]int32, len(allocations))
	for i, allocation := range allocations {
		maxUnavailable[i] = int32(max(allocation.Count, min(1, allowed)))
	}
	return int32(allowed), maxUnavailable
}
