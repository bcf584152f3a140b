package scheduler

// With firstOrdinal on each entry, a set's replicas are divided like any others, and each member counts its share
// from the start of its own block.

// blockSize is the distance to the next block.
func (p *plan) blockSize(first int32) int {
	size := unbounded
	for _, entry := range p.entries.List {
		if entry.FirstOrdinal != nil && *entry.FirstOrdinal > first {
			size = min(size, int(*entry.FirstOrdinal-first))
		}
	}
	return size
}

// block is the first n ordinals of the member's block.
func (s *site) block(n int) span {
	first := s.running().start
	if s.entry != nil && s.entry.FirstOrdinal != nil {
		first = int(*s.entry.FirstOrdinal)
	}
	if n == 0 {
		return span{}
	}
	return span{first, first + n}
}

// layOutBlocks turns shares into ordinals. Only a scale-down may delete claims, never a move.
func (p *plan) layOutBlocks() {
	scaledDown := p.desired < int(p.last.DesiredReplicas) &&
		!p.anySite(func(s *site) bool { return s.share > s.held })
	for _, s := range p.sites {
		s.ordinals = s.block(s.share)
		lastKnown := spanOf(s.last.Ordinals)
		givesUp := !s.ordinals.holds(lastKnown) && !scaledDown
		runsUnrecorded := !s.ordinals.hull(lastKnown).holds(s.claimed) && s.last.Write == nil
		arrived := s.handedOver() && s.running() == s.ordinals
		if s.fenced || (givesUp || runsUnrecorded) && !arrived {
			s.keepsClaims = true
		}
	}
}

// paceBlocks turns the counts that are safe now into ranges.
func (p *plan) paceBlocks() {
	for _, s := range p.sites {
		if !s.writable {
			continue
		}
		if have, want := s.running(), s.block(s.target); want.holds(have) {
			p.extendRange(s, want)
		} else {
			s.nextRange = have.intersect(want)
		}
		s.target = s.nextRange.size()
	}
}
