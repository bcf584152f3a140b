package scheduler

import (
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler/internal/webster"
)

// bounds is one member's part in one division: the range in which its share may lie, and then the result.
type bounds struct {
	member *allocatedMember
	webster.Allocation

	// floor cannot be taken away, and start is what the member has before anything is handed out.
	floor, start int
	// ceiling is the highest share if room did not matter. Capacity and spreadCap lower it.
	ceiling, capacity, spreadCap int
	// preferredCap is the highest share for as long as another member can take the replicas.
	preferredCap int
	// keptPending is the share up to which replicas that fit nowhere stay where they wait.
	keptPending int

	share, pending int
	// atCapacity is true when the share takes all the room, and wantsRoom when more room would have raised it.
	atCapacity, wantsRoom bool
}

// newBounds allows the member nothing.
func newBounds(m *allocatedMember) bounds {
	b := bounds{member: m, capacity: m.capacity, spreadCap: unbounded, preferredCap: unbounded,
		Allocation: webster.Allocation{Weight: m.weight, Min: m.minReplicas, Tier: m.tier, TieBreak: m.tieBreak}}
	if m.deprioritized {
		b.preferredCap = m.replicasHigh
	}
	return b
}

func (b *bounds) fits() int { return max(b.floor, min(b.ceiling, b.capacity)) }

// boundsOf turns each member's state into numbers. With keep, replicas start where they are.
func (p *allocation) boundsOf(keep bool) []bounds {
	scaledDown := p.replicas < sum(p.members, func(m *allocatedMember) int { return m.baseShare }) && p.edited()
	all := make([]bounds, len(p.members))
	for i, m := range p.members {
		b := newBounds(m)
		switch m.state {
		case schedulable:
			b.ceiling = m.maxReplicas
		case cordoned:
			b.ceiling = min(m.maxReplicas, m.replicasHigh)
		case pinned:
			b.ceiling = min(m.maxReplicas, m.baseShare)
			if !scaledDown {
				b.floor = b.ceiling
			}
			if m.readable { // The scale-down may have come while the member could not follow it.
				b.floor = min(b.floor, max(p.replicas, m.minReplicas))
			}
		case readOnly:
			b.floor, b.ceiling = m.replicas, m.replicas
		case ineligible:
		}
		b.floor = max(b.floor, min(b.ceiling, p.leastForApplication(m)))
		b.start = b.floor
		if keep {
			b.start, b.keptPending = max(b.floor, min(m.baseShare, b.fits())), m.baseShare
		}
		all[i] = b
	}
	return all
}

// divide hands total out, and returns what no member may take. Each round gives up one consideration: first that a
// member is deprioritized, then the spread, and last the members' room.
func divide(all []bounds, total int) (unplaced int) {
	allocations := allocationsOf(all)
	round := func(n int, limit func(*bounds) int) int {
		if n <= 0 {
			return 0
		}
		for i := range all {
			all[i].Limit = limit(&all[i])
		}
		return webster.Fill(allocations, n)
	}

	left := keepStarts(all, allocations, total)
	left = round(left, func(b *bounds) int { return min(b.fits(), b.spreadCap, b.preferredCap) })
	left = round(left, func(b *bounds) int { return min(b.fits(), b.spreadCap) })
	left = round(left, (*bounds).fits)
	for i := range all {
		all[i].share = all[i].Count
	}
	markShortOfRoom(all, left > 0)

	left = round(left, func(b *bounds) int { return min(b.ceiling, b.keptPending) })
	left = round(left, func(b *bounds) int { return b.ceiling })
	for i := range all {
		b := &all[i]
		b.share, b.pending = b.Count, b.Count-b.share
	}
	return left
}

// markShortOfRoom finds the members to which more room would have given more. If the division fell short, those are
// all that are full. Otherwise they are those whose next turn comes before the last turn that was served.
func markShortOfRoom(all []bounds, short bool) {
	var lastServed *bounds
	for i := range all {
		if b := &all[i]; b.share > b.start && (lastServed == nil || lastServed.LastTurn().Before(b.LastTurn())) {
			lastServed = b
		}
	}
	for i := range all {
		b := &all[i]
		b.atCapacity = b.share >= b.capacity && b.share < b.ceiling && (b.Weight > 0 || b.share < b.Min)
		b.wantsRoom = b.atCapacity && (short || lastServed != nil && b.NextTurn().Before(lastServed.LastTurn()))
	}
}

// keepStarts raises each member from its floor toward its start, as far as total goes, and returns what is left.
func keepStarts(all []bounds, allocations []*webster.Allocation, total int) int {
	for i := range all {
		b := &all[i]
		b.Count, b.Limit = b.floor, min(b.start, b.spreadCap)
		total -= b.floor
	}
	return webster.Retain(allocations, max(0, total))
}

func allocationsOf(all []bounds) []*webster.Allocation {
	allocations := make([]*webster.Allocation, len(all))
	for i := range all {
		allocations[i] = &all[i].Allocation
	}
	return allocations
}

// leastForApplication is the one replica that a colocated application needs in each of its members, room or not.
func (p *allocation) leastForApplication(m *allocatedMember) int {
	return when(p.replicas > 0 && m.state != ineligible && p.roleOf(m.name) == v1.RoleChosen, 1)
}
