package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// divideRanges keeps every range where it is. Scaling acts on the highest ordinals, and only those of a fenced member,
// or of an application that is being moved, are handed to another.
func (p *allocation) divideRanges() {
	p.desired = p.replicas
	if p.frozen == nil && p.ordinalsUnsafe == "" {
		for _, m := range p.members {
			m.ordinals = m.ordinals.intersect(p.allOrdinals())
			if m.Conflict != "" {
				m.ordinals = m.ordinals.intersect(m.occupied) // The object may be a copy that has lost its marks.
			}
		}
		p.restoreHighest()
		if !p.anyConnecting() { // Ordinals stay where they are put, so first it must be known who could take them.
			p.fillGaps()
			p.divideNewOrdinals()
		}
	}
	p.unplaced = p.replicas
	for _, m := range p.members {
		m.share = when(!m.fenced, m.ordinals.size())
		m.pending = max(0, m.share-m.capacity)
		m.wantsRoom = m.wantsRoom || m.pending > 0
		p.unplaced = max(0, p.unplaced-m.share)
		if m.share > 0 && m.state == ineligible && m.reason != v1.ReasonRemoved && m.reason != v1.ReasonConflict {
			m.scheduling = scheduling{state: pinned, reason: v1.ReasonHoldsData, counted: m.readable,
				message: m.message + ", but ordinals move only by a Migration or a fence"}
		}
	}
}

// restoreHighest is for a set that was scaled down and has grown again. The ordinals that the scale-down took go back
// to the members that may still run them.
func (p *allocation) restoreHighest() {
	highest, next := p.highestHolder()
	lowestFirst := slices.Clone(p.members)
	slices.SortStableFunc(lowestFirst, func(a, b *allocatedMember) int { return cmp.Compare(a.occupied.start, b.occupied.start) })
	for _, m := range lowestFirst {
		// A range has no holes, so the ordinals between a member's own and its surplus are its own too.
		surplus := m.occupied.cover(m.ordinals).intersect(ordinalRange{next, p.allOrdinals().end})
		if surplus.empty() {
			continue
		}
		for _, other := range p.members {
			if taken := other.running().intersect(surplus); other != m && !other.fenced && !taken.empty() {
				surplus.end = taken.start // An occupied range spans the gaps between pods, in which other members may run.
			}
		}
		leftByApplication := p.colocation != nil && p.roleOf(m.name) != v1.RoleChosen && m.ordinals.empty()
		if !surplus.empty() && !m.fenced && !leftByApplication && (m == highest || m.ordinals.empty()) {
			m.ordinals = m.ordinals.cover(surplus)
			highest, next = m, surplus.end
		}
	}
}

// highestHolder returns the member with the highest range, if there is one, and the ordinal that comes next.
func (p *allocation) highestHolder() (highest *allocatedMember, next int) {
	next = p.set.Start
	for _, m := range p.members {
		if !m.ordinals.empty() && m.ordinals.end > next {
			highest, next = m, m.ordinals.end
		}
	}
	return highest, next
}

// fillGaps hands the ordinals of fenced members, and those between ranges, to empty or adjoining members.
func (p *allocation) fillGaps() {
	next := p.set.Start
	for _, holder := range p.holders() {
		given := holder.ordinals
		if gap := (ordinalRange{next, given.start}); !gap.empty() {
			p.reassign(gap)
		}
		if holder.fenced || p.leavesWithApplication(holder) {
			holder.ordinals = p.reassign(given)
		}
		if holder.fenced && p.colocation != nil && holder.ordinals != given {
			holder.ordinals = ordinalRange{} // If the rest came back here with the member, the application would be split.
		}
		next = max(next, given.end)
	}
}

// reassign returns the part of the ordinals that no member could take.
func (p *allocation) reassign(vacant ordinalRange) ordinalRange {
	candidates := slices.Clone(p.members)
	slices.SortStableFunc(candidates, func(a, b *allocatedMember) int {
		return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(a.ordinals.size(), b.ordinals.size()), cmp.Compare(a.order, b.order))
	})
	for _, m := range candidates {
		own := m.heldRange()
		if vacant.empty() || m.weight == 0 || !own.empty() && !own.adjoins(vacant) { // An overlap has no end to take from.
			continue
		}
		n := min(vacant.size(), m.roomForOrdinals())
		m.wantsRoom = m.state == schedulable && n < vacant.size()
		if n == 0 {
			continue
		}
		taken := ordinalRange{vacant.start, vacant.start + n}
		if !own.empty() && own.start == vacant.end {
			taken = ordinalRange{vacant.end - n, vacant.end}
		}
		m.ordinals, vacant = m.ordinals.cover(taken), vacant.without(taken)
	}
	if !vacant.empty() {
		p.whyUnplaced = fmt.Sprintf("no empty or adjoining member has room for %s", vacant)
	}
	return vacant
}

func (m *allocatedMember) roomForOrdinals() int {
	return when(m.state == schedulable && m.writable, max(0, min(m.maxReplicas, m.capacity)-m.ordinals.size()))
}

// heldRange is the range that further ordinals must adjoin, if there is one. What a scale-down took counts too, because
// it may have to run until those do.
func (m *allocatedMember) heldRange() ordinalRange {
	if m.ordinals.empty() {
		return m.running()
	}
	return m.ordinals
}

// canHold is true when the ordinals would leave no hole in the member's range.
func (m *allocatedMember) canHold(ordinals ordinalRange) bool {
	return m.heldRange().empty() || m.heldRange().touches(ordinals)
}

// divideNewOrdinals divides the ordinals of a scale-up between the member with the highest range and those with none.
func (p *allocation) divideNewOrdinals() {
	highest, next := p.highestHolder()
	total := p.allOrdinals().end - next
	if total == 0 {
		return
	}

	all := make([]bounds, len(p.members))
	for i, m := range p.members {
		b, size := newBounds(m), m.ordinals.size()
		b.floor, b.start, b.ceiling = size, size, size
		total += size
		if m.state == schedulable && (m == highest || size == 0 && (m.replicas == 0 || m.running().start == p.allOrdinals().end)) {
			b.ceiling = max(size, m.maxReplicas)
		}
		all[i] = b
	}
	p.applyPolicy(all)
	p.applySpread(all)
	passedOver := slices.ContainsFunc(all, func(b bounds) bool {
		return b.member.state == schedulable && b.start == b.ceiling && b.start < b.member.maxReplicas
	})
	if unplaced := divide(all, total); unplaced > 0 && passedOver {
		p.whyUnplaced = "new ordinals go only to the member with the highest range, or to one with none"
	}

	slices.SortStableFunc(all, func(a, b bounds) int {
		highestFirst := when(b.member == highest, 1) - when(a.member == highest, 1)
		surplusLast := min(a.member.replicas, 1) - min(b.member.replicas, 1) // Its new ordinals must adjoin what it runs.
		return cmp.Or(highestFirst, surplusLast, cmp.Compare(a.Tier, b.Tier), cmp.Compare(a.member.order, b.member.order))
	})
	for _, b := range all {
		m := b.member
		m.wantsRoom, m.spreadCap = b.wantsRoom, b.spreadCap
		if added := b.share - m.ordinals.size(); added > 0 {
			m.ordinals = m.ordinals.cover(ordinalRange{next, next + added})
			next += added
		}
	}
}
