package scheduler

import (
	"cmp"
	"fmt"
	"slices"
)

// paceRanges moves each copy's range toward the ordinals that it was given. A range first gives up what it has to,
// and grows only into ordinals that no other member may be running.
func (p *plan) paceRanges() {
	budget := p.spareAvailable()
	highestFirst := slices.Clone(p.sites)
	slices.SortStableFunc(highestFirst, func(a, b *site) int { return cmp.Compare(b.claimed.end, a.claimed.end) })
	for _, s := range highestFirst {
		if !s.writable {
			continue
		}
		have, want := s.running(), s.ordinals
		switch {
		case s.fenced:
			s.nextRange, s.keepsClaims = span{}, true
		case want.holds(have):
			p.extendRange(s, want)
		case p.handsOver(s):
			s.nextRange, s.keepsClaims = have.intersect(want), true
		default:
			budget -= p.scaleRangeDown(s, budget)
		}
		s.target = s.nextRange.size()
	}
}

// handsOver is true when the copy runs ordinals that are not its own any more, but still belong to the set.
func (p *plan) handsOver(s *site) bool {
	return !s.ordinals.holds(s.running().intersect(p.allOrdinals())) || s.running().start < p.set.first
}

func (p *plan) scaleRangeDown(s *site, budget int) (cost int) {
	have := s.running()
	if s.waits = p.whyNotShrink(s); s.waits != "" {
		return 0
	}
	for _, other := range p.sites {
		if p.set.ordered && other != s && other.claimed.end > have.end {
			s.waits = fmt.Sprintf("shrinks once the higher ordinals in %s have stopped", other.name)
			return 0
		}
	}
	keep := have.intersect(s.ordinals).size()
	target, cost := p.affordable(s, keep, budget)
	if target > keep {
		s.waits = fmt.Sprintf("keeps %s until the lower ones are available", span{have.start + keep, have.start + target})
	}
	s.nextRange = have.intersect(span{have.start, have.start + target})
	return cost
}

// affordableOrdinals is affordable for a set, which stops its highest ordinals whether they are Ready or not.
func (s *site) affordableOrdinals(lowest, budget int) (target, cost int) {
	first := int(s.Copy.FirstOrdinal)
	for _, pod := range slices.Backward(s.Pods.Ordinals) {
		index := int(pod.Ordinal) - first
		if !pod.Ready || index >= s.low || index < lowest {
			continue
		}
		if cost >= budget {
			return index + 1, cost
		}
		cost++
	}
	return lowest, cost
}

// extendRange grows the copy's range toward want, as far as it is free and in order.
func (p *plan) extendRange(s *site, want span) {
	have := s.running()
	if have == want || want.empty() {
		return
	}
	if p.adjoining() {
		if s.waits = cmp.Or(p.whyNotGrowRange(s), p.whyNotInOrder(want.start)); s.waits != "" {
			return
		}
	}
	base := have
	if have.empty() {
		base = span{want.start, want.start}
	}
	next := want
	for _, other := range p.sites {
		if other == s {
			continue
		}
		above, below := other.claimed.intersect(span{base.end, next.end}), other.claimed.intersect(span{next.start, base.start})
		if !above.empty() {
			next.end = above.start
		}
		if !below.empty() {
			next.start = below.end
		}
		if blocked := above.hull(below); !blocked.empty() {
			s.waits = fmt.Sprintf("waiting for %s to stop in %s", blocked, other.name)
		}
	}
	s.nextRange = next.intersect(want)
	s.claimed = s.claimed.hull(s.nextRange)
}

func (p *plan) whyNotGrowRange(s *site) string {
	switch {
	case s.midUpdate():
		return "keeps its count until its update ends"
	case int(s.Placeholders.Pods) > s.placeholders:
		return "grows once its placeholders have made room"
	}
	return ""
}

// whyNotInOrder holds OrderedReady across the fleet: a member grows only when all lower ordinals are available.
func (p *plan) whyNotInOrder(start int) string {
	if !p.set.ordered {
		return ""
	}
	for _, other := range p.sites {
		lower, needed := other.ordinals.start < start, other.share
		if p.set.blocks && other.entry != nil {
			lower, needed = int(*other.entry.FirstOrdinal) < start, other.share-other.pending
		}
		if lower && other.available < needed {
			return fmt.Sprintf("waiting for the lower ordinals in %s to be available", other.name)
		}
	}
	return ""
}

// paceBlocks turns the counts of members with blocks of their own into ranges.
func (p *plan) paceBlocks() {
	moving := p.desired >= int(p.last.DesiredReplicas) ||
		slices.ContainsFunc(p.sites, func(s *site) bool { return s.share > int(s.last.DesiredReplicas) })
	for _, s := range p.sites {
		// Only a scale-down may delete claims, never a move.
		s.keepsClaims = s.keepsClaims || s.fenced || moving && s.share < int(s.last.DesiredReplicas)
		have, first := s.running(), s.running().start
		if s.entry != nil {
			first = int(*s.entry.FirstOrdinal)
		}
		s.ordinals = span{first, first + s.share}.intersect(span{0, unbounded * 2})
		if !s.writable {
			continue
		}
		want := span{first, first + s.target}
		if want.holds(have) {
			p.extendRange(s, want)
		} else {
			s.nextRange = have.intersect(want)
		}
		s.target = s.nextRange.size()
	}
}

// describeOrdinals adds a set's fields to a step, and reports whether the write must be recorded first.
func (p *plan) describeOrdinals(s *site, step *Step) (record bool) {
	have := s.running()
	switch {
	case !s.nextRange.empty():
		step.FirstOrdinal = int32(s.nextRange.start)
	case s.Copy != nil:
		step.FirstOrdinal = s.Copy.FirstOrdinal
	}
	if s.partition > 0 { // It counts from the first ordinal.
		step.Partition = int32(min(s.target, max(0, s.partition+have.start-int(step.FirstOrdinal))))
	}
	step.KeepClaims = s.keepsClaims && p.set.deletesClaims
	// An empty set is removed only once its pods are gone. A fenced member keeps it, as proof that it was zeroed.
	step.Remove = step.Remove && s.count == 0 && s.claimed.empty() && !s.fenced
	return s.nextRange != have
}
