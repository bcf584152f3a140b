package capacity

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// podCount counts the pods that have the same podResources.
type podCount struct {
	*podResources
	count int64
}

type podCounts []podCount

func (counts *podCounts) add(r *podResources, count int32) {
	i := slices.IndexFunc(*counts, func(pc podCount) bool { return pc.key == r.key })
	if i < 0 {
		i, *counts = len(*counts), append(*counts, podCount{podResources: r})
	}
	(*counts)[i].count += int64(count)
	if (*counts)[i].count == 0 {
		*counts = slices.Delete(*counts, i, i+1)
	}
}

// usage is what pods and reservations take from a node.
type usage struct {
	used vector
	// preemptible and withHostPorts count the pods that may be preempted, and those with host ports.
	preemptible, withHostPorts podCounts
}

// addUsage adds count pods, or with a negative count takes them off.
func (c *Cache) addUsage(to *usage, r *podResources, count int32) {
	c.addTo(&to.used, r.requests, count)
	if r.isPreemptible() {
		to.preemptible.add(r, count)
	}
	if len(r.ports) > 0 {
		to.withHostPorts.add(r, count)
	}
}

// usedAgainst returns how much of a resource is in use by pods that the admitted pod cannot preempt.
func (u *usage) usedAgainst(admitted *admittedPod, name corev1.ResourceName, column int) int64 {
	used := u.used.at(column)
	for _, pc := range u.preemptible {
		if admitted.preempts(pc.podResources) {
			used -= pc.count * pc.requests.of(name)
		}
	}
	return used
}

func (u *usage) portTaken(admitted *admittedPod) bool {
	return slices.ContainsFunc(u.withHostPorts, func(pc podCount) bool {
		return admitted.sharesPortWith(pc.podResources) && !admitted.preempts(pc.podResources)
	})
}
