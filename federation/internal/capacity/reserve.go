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
	claim
	replicas    int32
	autoscaling *v1.NodeAutoscaling
	// granted is replicas, less those that the member would refuse to create or could never add nodes for.
	granted int32
	// rules and growth are the ledger's counters at the time of the grant.
	rules, growth uint64

	// outstanding of the granted replicas are not bound, and uncreated of those are not even pods, which would
	// count against quotas themselves.
	outstanding, uncreated int32
	// placed of the outstanding replicas are in holds. The rest fit on no node, and wait in a queue.
	placed int32
	holds  []*hold
	queue  queueKey
	ticket *list.Element
}

// hold is the part of a reservation that is on one node.
type hold struct {
	reservation *reservation
	node        nodeID
	count       int32
	// position is that in the node's holds.
	position int
}

// Reserve says that the owner should have this many pods of this shape in all. Those that are not bound yet are
// kept from everyone else, on nodes and in quotas, until they bind. It replaces the owner's earlier reservation,
// and 0 releases that.
func (l *Cache) Reserve(q Query, replicas int32) {
	if q.WorkloadKey.Kind == "" {
		return
	}
	l.update(func() {
		var before *reservation
		if a := l.accountOf(q.WorkloadKey); a != nil {
			before = a.reservation
		}
		if before == nil && replicas <= 0 || before != nil && l.stillStands(before, q, replicas) {
			return
		}
		l.serveQueues()
		a := l.open(q.WorkloadKey)
		if before != nil {
			l.unplace(before)
			l.dequeue(before)
			l.bookReservation(before, -1)
			a.reservation = nil
		}
		if replicas > 0 {
			a.reservation = l.grant(a, q, replicas)
			l.realign(a.reservation, noNode)
		}
		if before != nil && before.outstanding > 0 && !a.reservation.includes(before) {
			l.roomGrew()
		}
		l.closeIfEmpty(a)
	})
}

func (l *Cache) stillStands(r *reservation, q Query, replicas int32) bool {
	return r.replicas == replicas && r.shape.key == q.Requirements.key && r.standby == q.Standby && r.refit == q.Refit &&
		sameLimits(r.autoscaling, q.Autoscaling) && r.rules == l.rules && (r.granted == replicas || r.growth == l.growth)
}

func sameLimits(a, b *v1.NodeAutoscaling) bool {
	return a == b || a != nil && b != nil && maps.EqualFunc(a.Limits, b.Limits, quantity.Equal)
}

func (r *reservation) includes(other *reservation) bool {
	return r != nil && r.outstanding >= other.outstanding && r.key == other.key && r.filter.key == other.filter.key
}

// grant keeps pods that will never run from holding room that others could use.
func (l *Cache) grant(a *account, q Query, replicas int32) *reservation {
	r := &reservation{claim: *l.claimOf(q), replicas: replicas, autoscaling: q.Autoscaling.DeepCopy(), rules: l.rules, growth: l.growth}
	r.granted = replicas
	if l.unknown() == "" && r.unknown == "" {
		defer l.setAside(&r.claim)()
		free, _ := l.admissible(r.demand)
		free = max(free, a.unbound)
		if r.autoscaling != nil {
			withinLimits, _ := l.roomWithinLimits(r.demand, r.autoscaling.Limits)
			free = min(free, withinLimits)
		}
		r.granted = min(replicas, l.held(&r.claim)+free)
	}
	return r
}

// bookReservation adds the room that a reservation takes, or with a sign of -1 takes it off. It may be nil.
func (l *Cache) bookReservation(r *reservation, sign int32) {
	if r == nil {
		return
	}
	l.bookUnplaced(r, sign)
	for _, h := range r.holds {
		l.addLoad(&l.nodes[h.node].load, r.footprint, sign*h.count)
	}
}

// bookUnplaced is the part of bookReservation that concerns no one node.
func (l *Cache) bookUnplaced(r *reservation, sign int32) {
	l.charge(r.owner.Namespace, r.footprint, sign*r.uncreated)
	l.addLoad(&l.whole, r.footprint, sign*r.outstanding)
}

// realign brings a reservation into line with its owner's pods, of which one may just have arrived on a node.
func (l *Cache) realign(r *reservation, arrival nodeID) {
	before := r.outstanding
	l.bookUnplaced(r, -1)
	r.outstanding = max(0, r.granted-l.held(&r.claim))
	r.uncreated = max(0, r.outstanding-l.owners[r.owner].unbound)
	l.bookUnplaced(r, 1)
	if r.outstanding > before {
		l.place(r)
		return
	}
	if r.outstanding < before && arrival != noNode {
		if i := slices.IndexFunc(r.holds, func(h *hold) bool { return h.node == arrival }); i >= 0 {
			l.release(r, i, 1)
		}
	}
	for r.placed > r.outstanding {
		// The scheduler chose another node than the ledger did, so the ledger's choice is free again.
		l.release(r, len(r.holds)-1, 1)
		l.roomGrew()
	}
	l.requeue(r)
}

// relieve moves reservations away from a node whose room a pod has taken. Otherwise the node would be full twice
// over, and the room that they will really take would look free.
func (l *Cache) relieve(id nodeID) {
	n := &l.nodes[id]
	for i := len(n.holds) - 1; i >= 0 && n.overbooked(); i-- {
		// This disturbs no earlier position: a hold's place is taken by the last, and a new one is appended.
		l.place(n.holds[i].reservation)
	}
}

func (l *Cache) release(r *reservation, i int, count int32) {
	h := r.holds[i]
	n := &l.nodes[h.node]
	l.addLoad(&n.load, r.footprint, -count)
	r.placed -= count
	h.count -= count
	if h.count > 0 {
		return
	}
	r.holds = slices.Delete(r.holds, i, i+1)
	if len(r.holds) == 0 {
		r.holds = nil // A reservation outlives its holds by far.
	}
	last := len(n.holds) - 1
	n.holds[last].position = h.position
	n.holds[h.position], n.holds[last] = n.holds[last], nil
	n.holds = n.holds[:last]
}

func (l *Cache) unplace(r *reservation) {
	for i, h := range slices.Backward(r.holds) {
		l.release(r, i, h.count)
	}
}

// place chooses nodes for all outstanding replicas afresh. Like the scheduler it fills the emptiest first: packing
// them would promise others whole nodes that the pods are about to break up.
func (l *Cache) place(r *reservation) {
	l.unplace(r)
	defer l.requeue(r)
	if r.autoscaling != nil || r.outstanding == 0 {
		return
	}
	l.fitsScratch = append(l.fitsScratch[:0], make([]int32, len(l.nodes))...)
	fits := l.fitsScratch
	restore := l.setAside(&r.claim)
	l.survey(&r.claim, unbounded+1, fits)
	restore()

	level, extra := waterLevel(fits, r.outstanding)
	for id, fit := range fits {
		count := max(0, fit-level)
		if extra > 0 && fit >= level && level > 0 {
			count, extra = count+1, extra-1
		}
		if count > 0 {
			l.addHold(r, nodeID(id), count)
		}
	}
}

func (l *Cache) addHold(r *reservation, id nodeID, count int32) {
	n := &l.nodes[id]
	h := &hold{r, id, count, len(n.holds)}
	n.holds, r.holds = append(n.holds, h), append(r.holds, h)
	r.placed += count
	l.addLoad(&n.load, r.footprint, count)
}

// waterLevel returns the lowest level such that no more than count fit above it, and how many of count remain.
func waterLevel(fits []int32, count int32) (level, extra int32) {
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
