package scheduler

import (
	"cmp"
	"slices"
)

// moveRanges moves each copy's range toward the ordinals that the member was given. A range first gives up what it has
// to, and grows only into ordinals that no other member may be running.
func (p *pacing) moveRanges() {
	// The pods of a restored member may be about to stop, so they stand in for no others.
	budget := p.disruptionBudget() - sum(p.members, func(m *pacedMember) int { return when(m.restored, p.availableAfterWrites(m)) })
	highestFirst := slices.Clone(p.members)
	slices.SortStableFunc(highestFirst, func(a, b *pacedMember) int { return cmp.Compare(b.occupied.end, a.occupied.end) })
	for _, m := range highestFirst {
		if !m.writable {
			continue
		}
		have, want, doubled := m.running(), m.ordinals, p.doubled(m)
		switch {
		case m.fenced:
			m.targetRange, m.handsOver = ordinalRange{}, true
		case !doubled.empty():
			m.targetRange, m.handsOver = have.intersect(want), true
			if own := m.targetRange.intersect(doubled); !own.empty() {
				m.targetRange = m.targetRange.without(own) // They are moving here, and have yet to stop in the other member.
			}
		case want.holds(have):
			p.extendRange(m, want)
		case !want.holds(have.intersect(p.allOrdinals())) || have.start < p.set.Start:
			// It runs ordinals that are not its own any more, and that no scale-down took.
			m.targetRange, m.handsOver = have.intersect(want), true
		default:
			budget -= p.scaleRangeDown(m, budget)
			if m.targetRange == have && !want.empty() {
				// What it keeps may wait for the very ordinals that it is to take, so it runs any between them meanwhile.
				p.extendRange(m, want.cover(have))
			}
		}
		m.target = m.targetRange.size()
	}
	for _, m := range highestFirst {
		if p.surplusBlocksOrdinals(m) {
			m.targetRange, m.target, m.handsOver, m.waits = ordinalRange{}, 0, true, wait{}
		}
	}
}

// surplusBlocksOrdinals is true for a member that must stop its surplus before it can start its own ordinals, because
// another member keeps an ordinal between the two and a range has no holes. For example, it runs 3 and is to run 0-1,
// while another keeps 2. Each surplus would otherwise wait for ever for 0-1 to be available. Only a move that a
// scale-down has interrupted leaves ranges like that, and this is the stop with which that move begins.
func (p *pacing) surplusBlocksOrdinals(m *pacedMember) bool {
	between := ordinalRange{m.ordinals.end, m.running().start}
	if m.waits.reason != growAfterOrdinalsStop || m.targetRange != m.running() || between.empty() || p.waitToShrink(m).waiting() {
		return false
	}
	var blocked bool
	for _, other := range p.members {
		if other != m && !other.askedFor().intersect(m.ordinals).empty() {
			return false // They could not start yet anyway.
		}
		blocked = blocked || other.writable && !other.targetRange.intersect(between).empty()
	}
	return blocked
}

// scaleRangeDown returns how much of the disruption budget it has used.
func (p *pacing) scaleRangeDown(m *pacedMember, budget int) (used int) {
	have := m.running()
	if m.waits = p.waitToShrink(m); m.waits.waiting() {
		return 0
	}
	for _, other := range p.members {
		if p.set.Ordered && other != m && other.nextOccupied.end > have.end {
			m.waits = wait{reason: shrinkAfterHigherOrdinals, member: other.name}
			return 0
		}
	}
	keep := have.intersect(m.ordinals).size()
	target := p.lowestWithin(budget, m, keep)
	if target > keep {
		m.waits = wait{reason: shrinkAfterLowerOrdinals, ordinals: ordinalRange{have.start + keep, have.start + target}}
	}
	m.targetRange = have.intersect(ordinalRange{have.start, have.start + target})
	return p.disruption(m, target)
}

// extendRange grows the copy's range toward want, as far as those ordinals are free and it is their turn.
func (p *pacing) extendRange(m *pacedMember, want ordinalRange) {
	have := m.running()
	if have == want || want.empty() {
		return
	}
	if p.layout.pinsOrdinals() {
		if m.waits = p.waitToExtend(m, want); m.waits.waiting() {
			return
		}
	}
	if m.Copy == nil {
		// A creation can be conditional only on absence, so a delayed one may take effect again after a removal.
		m.startsEmpty = true
		return
	}
	if have.empty() {
		have = ordinalRange{want.start, want.start}
	}
	next := want
	for _, other := range p.members {
		if other == m {
			continue
		}
		above := other.nextOccupied.intersect(ordinalRange{have.end, next.end})
		below := other.nextOccupied.intersect(ordinalRange{next.start, have.start})
		if !above.empty() {
			next.end = above.start
		}
		if !below.empty() {
			next.start = below.end
		}
		if blocked := above.cover(below); !blocked.empty() {
			m.waits = wait{reason: growAfterOrdinalsStop, ordinals: blocked, member: other.name}
		}
	}
	m.targetRange = next.intersect(want)
	m.nextOccupied = m.nextOccupied.cover(m.targetRange)
}

func (p *pacing) waitToExtend(m *pacedMember, want ordinalRange) wait {
	switch {
	case p.anyConnecting():
		return wait{reason: growAfterFirstRead}
	case m.midUpdate():
		return wait{reason: holdForUpdate}
	case int(m.Placeholders.Pods) > m.placeholders:
		return wait{reason: growAfterPlaceholders}
	}
	return p.waitForLowerOrdinals(want.start)
}

// waitForLowerOrdinals holds OrderedReady across the fleet: a member grows only when all lower ordinals are available.
func (p *pacing) waitForLowerOrdinals(start int) wait {
	if !p.set.Ordered {
		return wait{}
	}
	for _, other := range p.members {
		lower, needed := other.ordinals.start < start, other.share
		if !p.layout.pinsOrdinals() && other.entry != nil {
			lower, needed = int(*other.entry.FirstOrdinal) < start, other.share-other.pending
		}
		if lower && other.available < needed {
			return wait{reason: growAfterLowerOrdinals, member: other.name}
		}
	}
	return wait{}
}

// addOrdinals adds a StatefulSet's fields to a step.
func (p *pacing) addOrdinals(m *pacedMember, step *Step) {
	switch {
	case !m.targetRange.empty():
		step.FirstOrdinal = int32(m.targetRange.start)
	case m.Copy != nil:
		step.FirstOrdinal = m.Copy.FirstOrdinal
	}
	if m.partition > 0 { // It counts from the first ordinal.
		step.Partition = int32(min(m.target, max(0, m.partition+m.running().start-int(step.FirstOrdinal))))
	}
	step.KeepClaims = p.set.DeletesClaims && (m.keepsClaims || m.handsOver || m.stillSparesClaims())
	step.DeletePod = p.stuckPod(m)
	// An empty set is removed only once its pods are gone. A fenced member keeps it, as proof that it was scaled to zero.
	step.Remove = step.Remove && m.replicas == 0 && m.nextOccupied.empty() && !m.fenced
	// The pods of a deleted set may be all that tells of its ordinals, so they are recorded before any write.
	// So are those of a restored member, which keeps its claims, because a write raises the serial that shows the restore.
	step.AfterStatus = step.AfterStatus || m.Copy == nil && !m.nextOccupied.empty() || m.keepsClaims
}

// stillSparesClaims is true while pods may still be stopping under a policy that keeps their volume claims. The status
// need not say so, because another leader may have begun the handover.
func (m *observedMember) stillSparesClaims() bool {
	return m.Copy != nil && m.Copy.KeepsClaims &&
		(m.podsUncertain() || slices.ContainsFunc(m.Pods.Ordinals, func(pod OrdinalPod) bool { return !m.running().has(int(pod.Ordinal)) }))
}
