package capacity

import (
	"container/list"
	"maps"
	"slices"
	"sort"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// reservation keeps room for those of an owner's replicas that are not bound yet.
type reservation struct {
	resolvedQuery
	replicas    int32
	autoscaling *v1.NodeAutoscaling
	// granted is replicas, less those that the member would refuse to create or could never add nodes for.
	granted int32
	// policyVersion and roomVersion are the cache's counters when the reservation was made.
	policyVersion, roomVersion uint64

	// outstanding counts the granted replicas that are not bound. uncreated counts those of them that have no pod yet,
	// and so do not count against quotas by themselves.
	outstanding, uncreated int32
	// placed counts the outstanding replicas in nodeReservations. The rest fit on no node, and wait in a queue.
	placed           int32
	nodeReservations []*nodeReservation
	queue            queueKey
	queueElement     *list.Element
}

// nodeReservation is the part of a reservation that is on one node.
type nodeReservation struct {
	reservation *reservation
	node        nodeID
	count       int32
	// position is the index in the node's nodeReservations.
	position int
}

// Reserve says that the owner should have this many pods in all. Those that are not bound yet are
// kept from everyone else, on nodes and in quotas, until they bind. It replaces the owner's earlier reservation,
// and 0 releases that.
func (c *Cache) Reserve(q Query, replicas int32) {
	if q.WorkloadKey.Kind == "" {
		return
	}
	c.update(func() {
		var before *reservation
		if state := c.stateOf(q.WorkloadKey); state != nil {
			before = state.reservation
		}
		if before == nil && replicas <= 0 || before != nil && c.isCurrent(before, q, replicas) {
			return
		}
		c.retryQueued()
		state := c.ensureState(q.WorkloadKey)
		if before != nil {
			c.unplace(before)
			c.dequeue(before)
			c.addReservationUsage(before, -1)
			state.reservation = nil
		}
		if replicas > 0 {
			state.reservation = c.newReservation(state, q, replicas)
			c.syncReservation(state.reservation, noNode)
		}
		if before != nil && before.outstanding > 0 && !state.reservation.includes(before) {
			c.roomGrew()
		}
		c.deleteIfEmpty(state)
	})
}

func (c *Cache) isCurrent(r *reservation, q Query, replicas int32) bool {
	return r.replicas == replicas && r.requirements.key == q.Requirements.key && r.standby == q.Standby && r.refit == q.Refit &&
		sameLimits(r.autoscaling, q.Autoscaling) && r.policyVersion == c.policyVersion && (r.granted == replicas || r.roomVersion == c.roomVersion)
}

func sameLimits(a, b *v1.NodeAutoscaling) bool {
	return a == b || a != nil && b != nil && maps.EqualFunc(a.Limits, b.Limits, quantity.Equal)
}

func (r *reservation) includes(other *reservation) bool {
	return r != nil && r.outstanding >= other.outstanding && r.key == other.key && r.filter.key == other.filter.key
}

// newReservation grants only the replicas that the member can ever run, so that the rest take no room from others.
func (c *Cache) newReservation(state *workloadState, q Query, replicas int32) *reservation {
	r := &reservation{resolvedQuery: *c.resolve(q), replicas: replicas, autoscaling: q.Autoscaling.DeepCopy(),
		policyVersion: c.policyVersion, roomVersion: c.roomVersion}
	r.granted = replicas
	if c.unknown() == "" && r.unknown == "" {
		defer c.excludeOwnUsage(&r.resolvedQuery)()
		free, _ := c.admissible(r.admittedPod)
		free = max(free, state.unbound)
		if r.autoscaling != nil {
			withinLimits, _ := c.roomWithinLimits(r.admittedPod, r.autoscaling.Limits)
			free = min(free, withinLimits)
		}
		r.granted = min(replicas, c.held(&r.resolvedQuery)+free)
	}
	return r
}

// addReservationUsage adds the room that a reservation takes, or with a sign of -1 takes it off. r may be nil.
func (c *Cache) addReservationUsage(r *reservation, sign int32) {
	if r == nil {
		return
	}
	c.addClusterUsage(r, sign)
	for _, onNode := range r.nodeReservations {
		c.addUsage(&c.nodes[onNode.node].usage, r.podResources, sign*onNode.count)
	}
}

// addClusterUsage is the part of addReservationUsage that is not tied to a node.
func (c *Cache) addClusterUsage(r *reservation, sign int32) {
	c.addQuotaUsage(r.owner.Namespace, r.podResources, sign*r.uncreated)
	c.addUsage(&c.clusterUsage, r.podResources, sign*r.outstanding)
}

// syncReservation updates a reservation from its owner's pods. boundTo is the node that one of them has just been bound
// to, or noNode.
func (c *Cache) syncReservation(r *reservation, boundTo nodeID) {
	before := r.outstanding
	c.addClusterUsage(r, -1)
	r.outstanding = max(0, r.granted-c.held(&r.resolvedQuery))
	r.uncreated = max(0, r.outstanding-c.workloads[r.owner].unbound)
	c.addClusterUsage(r, 1)
	if r.outstanding > before {
		c.place(r)
		return
	}
	if r.outstanding < before && boundTo != noNode {
		if i := slices.IndexFunc(r.nodeReservations, func(onNode *nodeReservation) bool { return onNode.node == boundTo }); i >= 0 {
			c.release(r, i, 1)
		}
	}
	for r.placed > r.outstanding {
		// The scheduler chose another node than the cache did, so the cache's choice is free again.
		c.release(r, len(r.nodeReservations)-1, 1)
		c.roomGrew()
	}
	c.requeue(r)
}

// moveReservationsOff moves reservations away from a node whose room a pod has taken. Otherwise that room would
// be counted twice, and the room that they will really take would look free.
func (c *Cache) moveReservationsOff(id nodeID) {
	n := &c.nodes[id]
	for i := len(n.nodeReservations) - 1; i >= 0 && n.overcommitted(); i-- {
		// Earlier indexes stay valid: the last entry fills the gap, and a new entry is appended.
		c.place(n.nodeReservations[i].reservation)
	}
}

func (c *Cache) release(r *reservation, i int, count int32) {
	onNode := r.nodeReservations[i]
	n := &c.nodes[onNode.node]
	c.addUsage(&n.usage, r.podResources, -count)
	r.placed -= count
	onNode.count -= count
	if onNode.count > 0 {
		return
	}
	r.nodeReservations = slices.Delete(r.nodeReservations, i, i+1)
	if len(r.nodeReservations) == 0 {
		r.nodeReservations = nil // This frees the memory, because a reservation lasts much longer than these.
	}
	last := len(n.nodeReservations) - 1
	n.nodeReservations[last].position = onNode.position
	n.nodeReservations[onNode.position], n.nodeReservations[last] = n.nodeReservations[last], nil
	n.nodeReservations = n.nodeReservations[:last]
}

func (c *Cache) unplace(r *reservation) {
	for i, onNode := range slices.Backward(r.nodeReservations) {
		c.release(r, i, onNode.count)
	}
}

// place chooses nodes for all outstanding replicas afresh. Like the scheduler it fills the emptiest first. Packing
// the replicas would promise others whole nodes that the pods are about to break up.
func (c *Cache) place(r *reservation) {
	c.unplace(r)
	defer c.requeue(r)
	if r.autoscaling != nil || r.outstanding == 0 {
		return
	}
	c.fitsScratch = append(c.fitsScratch[:0], make([]int32, len(c.nodes))...)
	fits := c.fitsScratch
	restore := c.excludeOwnUsage(&r.resolvedQuery)
	c.scanNodes(&r.resolvedQuery, unbounded+1, fits)
	restore()

	level, extra := spreadLevel(fits, r.outstanding)
	for id, fit := range fits {
		count := max(0, fit-level)
		if extra > 0 && fit >= level && level > 0 {
			count, extra = count+1, extra-1
		}
		if count > 0 {
			c.reserveOnNode(r, nodeID(id), count)
		}
	}
}

func (c *Cache) reserveOnNode(r *reservation, id nodeID, count int32) {
	n := &c.nodes[id]
	onNode := &nodeReservation{r, id, count, len(n.nodeReservations)}
	n.nodeReservations, r.nodeReservations = append(n.nodeReservations, onNode), append(r.nodeReservations, onNode)
	r.placed += count
	c.addUsage(&n.usage, r.podResources, count)
}

// spreadLevel returns the lowest level such that no more than count fit above it, and how many of count remain.
func spreadLevel(fits []int32, count int32) (level, extra int32) {
	if len(fits) == 0 {
		return 0, count
	}
	above := func(level int32) (sum int64) {
		for _, fit := range fits {
			sum += int64(max(0, fit-level))
		}
		return sum
	}
	highest := slices.Max(fits)
	lowest := max(0, highest-count)
	level = lowest + int32(sort.Search(int(highest-lowest), func(i int) bool { return above(lowest+int32(i)) <= int64(count) }))
	return level, count - int32(above(level))
}
