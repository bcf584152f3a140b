package scheduler

import (
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// blocks is the layout of a StatefulSet with a firstOrdinal on each entry. Its replicas are divided like
// interchangeable ones, and each member counts its share from the start of its own block.
type blocks struct{ interchangeable }

// assignOrdinals lets only a scale-down delete volume claims, and never a move.
func (blocks) assignOrdinals(p *allocation) {
	scaledDown := p.desired < int(p.last.DesiredReplicas) &&
		!slices.ContainsFunc(p.members, func(m *allocatedMember) bool { return m.share > m.baseShare })
	for _, m := range p.members {
		m.ordinals = m.block(m.share)
		recorded := rangeOf(m.last.Ordinals)
		givesUp := !m.ordinals.holds(recorded) && !scaledDown
		runsUnrecorded := !m.ordinals.cover(recorded).holds(m.occupied) && m.last.Write == nil
		arrived := m.handedOver() && m.running() == m.ordinals
		if m.fenced || (givesUp || runsUnrecorded) && !arrived {
			m.keepsClaims = true
		}
	}
}

func (b blocks) setTargets(p *pacing) {
	b.interchangeable.setTargets(p)
	for _, m := range p.members {
		if !m.writable {
			continue
		}
		if have, want := m.running(), m.block(m.target); want.holds(have) {
			p.extendRange(m, want)
		} else {
			m.targetRange = have.intersect(want)
		}
		m.target = m.targetRange.size()
	}
}

// blockSize is the distance from the block that begins at first to the next.
func blockSize(entries []v1.ClusterEntry, first int32) int {
	size := unbounded
	for _, entry := range entries {
		if entry.FirstOrdinal != nil && *entry.FirstOrdinal > first {
			size = min(size, int(*entry.FirstOrdinal-first))
		}
	}
	return size
}

// block is the first n ordinals of the member's block.
func (m *observedMember) block(n int) ordinalRange {
	if n == 0 {
		return ordinalRange{}
	}
	first := m.running().start
	if m.entry != nil && m.entry.FirstOrdinal != nil {
		first = int(*m.entry.FirstOrdinal)
	}
	return ordinalRange{first, first + n}
}
