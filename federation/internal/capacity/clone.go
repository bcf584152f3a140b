package capacity

import (
	"maps"
	"slices"
)

// Clone returns an independent copy without a listener, for plans that must not touch the real reservations.
func (c *Cache) Clone() *Cache {
	c.mu.Lock()
	defer c.mu.Unlock()
	clone := NewCache(Listener{})
	clone.now, clone.seed, clone.sources = c.now, c.seed, c.sources
	clone.policyVersion, clone.roomVersion, clone.queues.retriedAt = c.policyVersion, c.roomVersion, c.queues.retriedAt
	clone.columns, clone.requested, clone.clusterUsage = maps.Clone(c.columns), slices.Clone(c.requested), c.clusterUsage.clone()
	clone.warnings, clone.rejections = maps.Clone(c.warnings), maps.Clone(c.rejections)
	clone.standalone = maps.Clone(c.standalone)
	clone.quotas, clone.limitRanges = c.quotas.clone(), c.limitRanges.clone()
	clone.priorityClasses, clone.runtimeClasses = c.priorityClasses.clone(), c.runtimeClasses.clone()
	for namespace, quotaUsage := range c.quotaUsage {
		clone.quotaUsage[namespace] = maps.Clone(quotaUsage)
	}

	clone.nodes, clone.nodeIDs, clone.freeIDs = slices.Clone(c.nodes), maps.Clone(c.nodeIDs), slices.Clone(c.freeIDs)
	for i := range clone.nodes {
		n := &clone.nodes[i]
		n.usage, n.nodeReservations = n.clone(), make([]*nodeReservation, len(n.nodeReservations))
	}
	clone.workloads = make(map[WorkloadKey]*workloadState, len(c.workloads))
	for owner, state := range c.workloads {
		clone.workloads[owner] = &workloadState{owner, slices.Clone(state.pods), state.bound, state.unbound, clone.copyReservation(state.reservation)}
	}
	for _, q := range c.queues.inOrder() {
		for e := q.Front(); e != nil; e = e.Next() {
			clone.requeue(clone.workloads[e.Value.(*reservation).owner].reservation)
		}
	}
	return clone
}

func (c *Cache) copyReservation(original *reservation) *reservation {
	if original == nil {
		return nil
	}
	r := new(*original)
	r.nodeReservations, r.queueElement = nil, nil
	for _, onNode := range original.nodeReservations {
		onNode = &nodeReservation{r, onNode.node, onNode.count, onNode.position}
		c.nodes[onNode.node].nodeReservations[onNode.position], r.nodeReservations = onNode, append(r.nodeReservations, onNode)
	}
	return r
}

func (u *usage) clone() usage {
	return usage{slices.Clone(u.used), slices.Clone(u.preemptible), slices.Clone(u.withHostPorts)}
}

func (s store[D]) clone() store[D] {
	clone := make(store[D], len(s))
	for namespace, entries := range s {
		clone[namespace] = slices.Clone(entries)
	}
	return clone
}
