package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// holders are the sites that have been given ordinals, lowest first.
func (p *plan) holders() []*site {
	holders := slices.DeleteFunc(slices.Clone(p.sites), func(s *site) bool { return s.ordinals.empty() })
	slices.SortFunc(holders, func(a, b *site) int { return cmp.Compare(a.ordinals.start, b.ordinals.start) })
	return holders
}

func (p *plan) allOrdinals() span { return span{p.set.first, p.set.first + p.replicas} }

// layOutOrdinals keeps every range where it is: scaling acts on the highest ordinals, and only those of a fenced
// member are handed on.
func (p *plan) layOutOrdinals() {
	p.desired = p.replicas
	if p.frozen == nil && p.invalid == "" {
		for _, s := range p.sites {
			s.ordinals = s.ordinals.intersect(p.allOrdinals())
			if s.Conflict != "" {
				s.ordinals = s.ordinals.intersect(s.claimed) // The object may be a copy that has lost its marks.
			}
		}
		p.regainTop()
		if !p.anyConnecting() { // Ordinals stay where they are put, so first it must be known who could take them.
			p.fillVacancies()
			p.extendTop()
		}
	}
	p.unplaced = p.replicas
	for _, s := range p.sites {
		s.share = when(!s.fenced, s.ordinals.size())
		s.pending = max(0, s.share-s.capacity)
		s.wantsRoom = s.wantsRoom || s.pending > 0
		p.unplaced = max(0, p.unplaced-s.share)
		if s.share > 0 && s.standing == out && s.reason != v1.ReasonRemoved && s.reason != v1.ReasonConflict {
			s.unwanted = false
			s.stand(anchored, v1.ReasonHoldsData, s.why+", but ordinals move only by a Migration or a fence")
		}
	}
}

// regainTop gives ordinals that a scale-down took back to the members that may still run them, if the set has grown
// again meanwhile.
func (p *plan) regainTop() {
	top, next := p.top()
	lowestFirst := slices.Clone(p.sites)
	slices.SortStableFunc(lowestFirst, func(a, b *site) int { return cmp.Compare(a.claimed.start, b.claimed.start) })
	for _, s := range lowestFirst {
		// A range has no holes, so those between a member's own ordinals and its surplus are its own too.
		still := s.claimed.hull(s.ordinals).intersect(span{next, p.allOrdinals().end})
		if still.empty() {
			continue
		}
		for _, other := range p.sites {
			if taken := other.running().intersect(still); other != s && !other.fenced && !taken.empty() {
				still.end = taken.start // A claim spans the gaps between a member's pods, in which others may run.
			}
		}
		if !still.empty() && !s.fenced && (s == top || s.ordinals.empty()) {
			s.ordinals = s.ordinals.hull(still)
			top, next = s, still.end
		}
	}
}

// top returns the holder of the highest range, if there is one, and the ordinal that comes next.
func (p *plan) top() (top *site, next int) {
	next = p.set.first
	for _, s := range p.sites {
		if !s.ordinals.empty() && s.ordinals.end > next {
			top, next = s, s.ordinals.end
		}
	}
	return top, next
}

// spareRoom is how many more ordinals the site may be handed.
func (s *site) spareRoom() int {
	if s.standing != open || !s.writable {
		return 0
	}
	return max(0, min(s.max, s.capacity)-s.ordinals.size())
}

// fillVacancies hands the ordinals of fenced members, and gaps between ranges, to empty or adjoining members.
func (p *plan) fillVacancies() {
	next := p.set.first
	for _, holder := range p.holders() {
		given := holder.ordinals
		if gap := (span{next, given.start}); !gap.empty() {
			p.handOver(gap)
		}
		if holder.fenced {
			holder.ordinals = p.handOver(given)
		}
		next = max(next, given.end)
	}
}

// foothold is the range that further ordinals must adjoin, if there is one. What a scale-down took counts, for it may
// have to run until they do.
func (s *site) foothold() span {
	if s.ordinals.empty() {
		return s.running()
	}
	return s.ordinals
}

// canHold is true when the ordinals would leave no hole in the member's range.
func (s *site) canHold(ordinals span) bool {
	return s.foothold().empty() || s.foothold().touches(ordinals)
}

// handOver returns the part of vacant that nobody could take.
func (p *plan) handOver(vacant span) span {
	takers := slices.Clone(p.sites)
	slices.SortStableFunc(takers, func(a, b *site) int {
		return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(a.ordinals.size(), b.ordinals.size()), cmp.Compare(a.order, b.order))
	})
	for _, s := range takers {
		own := s.foothold()
		if vacant.empty() || s.weight == 0 || !own.empty() && !own.adjoins(vacant) { // An overlap has no end to take from.
			continue
		}
		n := min(vacant.size(), s.spareRoom())
		s.wantsRoom = s.standing == open && n < vacant.size()
		if n == 0 {
			continue
		}
		taken := span{vacant.start, vacant.start + n}
		if !own.empty() && own.start == vacant.end {
			taken = span{vacant.end - n, vacant.end}
		}
		s.ordinals, vacant = s.ordinals.hull(taken), vacant.without(taken)
	}
	if !vacant.empty() {
		p.unplacedWhy = fmt.Sprintf("no empty or adjoining member has room for %s", vacant)
	}
	return vacant
}

// extendTop divides new ordinals between the member with the highest range and those with none.
func (p *plan) extendTop() {
	top, next := p.top()
	total := p.allOrdinals().end - next
	if total == 0 {
		return
	}

	all := make([]bounds, len(p.sites))
	for i, s := range p.sites {
		size := s.ordinals.size()
		all[i] = bounds{site: s, floor: size, start: size, most: size}
		s.spreadCap = unbounded
		total += size
		if s.standing == open && (s == top || size == 0 && (s.count == 0 || s.running().start == p.allOrdinals().end)) {
			all[i].most = max(size, s.max)
		}
	}
	p.applyPolicy(all)
	p.applySpread(all)
	passedOver := slices.ContainsFunc(all, func(b bounds) bool { return b.standing == open && b.start == b.most && b.start < b.max })
	unplaced := settle(all, total)
	if unplaced > 0 && passedOver {
		p.unplacedWhy = "new ordinals go only to the member with the highest range, or to one with none"
	}

	growers := slices.Clone(p.sites)
	slices.SortStableFunc(growers, func(a, b *site) int {
		topFirst := when(b == top, 1) - when(a == top, 1)
		surplusLast := min(a.count, 1) - min(b.count, 1) // Its new ordinals must adjoin what it runs.
		return cmp.Or(topFirst, surplusLast, cmp.Compare(a.tier, b.tier), cmp.Compare(a.order, b.order))
	})
	for _, s := range growers {
		if added := s.share - s.ordinals.size(); added > 0 {
			s.ordinals = s.ordinals.hull(span{next, next + added})
			next += added
		}
	}
}
