package scheduler

import (
	"cmp"
	"fmt"
	"slices"
)

// paceRanges moves each copy's range toward the ordinals that it was given. A range first gives up what it has to,
// and grows only into ordinals that no other member may be running.
func (p *plan) paceRanges() {
	spare := p.spareAvailable()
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
			p.scaleRangeDown(s, &spare)
			if s.nextRange == have && !want.empty() {
				// What it keeps may wait for the very ordinals that it is to take, so it runs any between them meanwhile.
				p.extendRange(s, want.hull(have))
			}
		}
		s.target = s.nextRange.size()
	}
}

// handedOver is true once the member runs its share, and nothing besides.
func (s *site) handedOver() bool {
	return s.known && s.count == s.share && s.claimed == s.running() && !s.inDoubt
}

// sparesClaims is true while pods may still be stopping under a policy that keeps their claims. The status need not
// say so: another leader may have begun the handover.
func (s *site) sparesClaims() bool {
	return s.Copy != nil && s.Copy.KeepsClaims && (s.podsUncertain() || slices.ContainsFunc(s.Pods.Ordinals,
		func(pod OrdinalPod) bool { return !s.running().has(int(pod.Ordinal)) }))
}

// handsOver is true when the copy runs ordinals that are not its own any more, but still belong to the set.
func (p *plan) handsOver(s *site) bool {
	return !s.ordinals.holds(s.running().intersect(p.allOrdinals())) || s.running().start < p.set.first
}

func (p *plan) scaleRangeDown(s *site, spare *int) {
	have := s.running()
	if s.waits = p.whyNotShrink(s); s.waits != "" {
		return
	}
	for _, other := range p.sites {
		if p.set.ordered && other != s && other.claimed.end > have.end {
			s.waits = fmt.Sprintf("shrinks once the higher ordinals in %s have stopped", other.name)
			return
		}
	}
	keep := have.intersect(s.ordinals).size()
	target := p.afford(s, keep, spare)
	if target > keep {
		s.waits = fmt.Sprintf("keeps %s until the lower ones are available", span{have.start + keep, have.start + target})
	}
	s.nextRange = have.intersect(span{have.start, have.start + target})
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
	if s.Copy == nil {
		// A creation can be conditional only on absence, so a delayed one may land again after a removal.
		s.startsEmpty = true
		return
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
	case p.anyConnecting():
		return "grows once every member has been read"
	case s.midUpdate():
		return waitsForUpdate
	case int(s.Placeholders.Pods) > s.placeholders:
		return waitsForPlaceholders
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
	step.KeepClaims = p.set.deletesClaims && (s.keepsClaims || s.sparesClaims())
	// An empty set is removed only once its pods are gone. A fenced member keeps it, as proof that it was zeroed.
	step.Remove = step.Remove && s.count == 0 && s.claimed.empty() && !s.fenced
	// The pods of a deleted set may be all that tells of its ordinals, so they go on record before any write.
	step.AfterStatus = step.AfterStatus || s.Copy == nil && !s.claimed.empty()
	return s.nextRange != have
}
