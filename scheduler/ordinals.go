package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// running is the range in the member's copy.
func (s *site) running() span {
	if s.Copy == nil || s.count == 0 {
		return span{}
	}
	return span{int(s.Copy.FirstOrdinal), int(s.Copy.FirstOrdinal) + s.count}
}

// blockSize is the distance to the next block.
func (p *plan) blockSize(first int32) int {
	size := unbounded
	for _, entry := range p.entries.list {
		if entry.FirstOrdinal != nil && *entry.FirstOrdinal > first {
			size = min(size, int(*entry.FirstOrdinal-first))
		}
	}
	return size
}

// readOrdinals finds which ordinals each member was given, and which may be running there.
func (p *plan) readOrdinals() {
	for _, s := range p.sites {
		s.ordinals, s.claimed, s.nextRange = spanOf(s.last.Ordinals), s.claim(), s.running()
		if s.Copy != nil && (s.last == &noHistory || s.Copy.Adopting || p.frozen != nil || p.last.Frozen != nil) {
			s.ordinals = s.running()
		}
		if s.Copy != nil && s.last.Ordinals == nil && s.write == nil && s.Copy.HostUID != string(p.Workload.GetUID()) {
			s.ordinals = s.running()
		}
		s.keepsClaims = s.last.KeepsClaims && !(s.known && s.count == s.held && s.claimed == s.running() && !s.inDoubt)
		if !s.known && !s.fenced && s.last.Ordinals == nil && s.standing != out && p.mayHoldStrangers(s) {
			p.invalid = fmt.Sprintf("%s has not been read yet, and may run ordinals of this set; fence it if it is gone", s.name)
		}
	}
	if !p.adjoining() {
		return
	}
	holders := p.holders()
	for i := 1; i < len(holders); i++ {
		if a, b := holders[i-1], holders[i]; a.ordinals.end > b.ordinals.start {
			p.invalid = fmt.Sprintf("%s and %s both run %s; give each member's StatefulSet its own spec.ordinals.start",
				a.name, b.name, a.ordinals.intersect(b.ordinals))
		}
	}
}

// mayHoldStrangers is true for an unread member whose ordinals, if any, were not recorded here: this host has never
// seen it, or is taking the set over. All that this host starts is recorded first.
func (p *plan) mayHoldStrangers(s *site) bool {
	if slices.ContainsFunc(p.sites, func(s *site) bool { return s.last.Write != nil }) && p.last.Frozen == nil {
		return false
	}
	annotations := p.Workload.GetAnnotations()
	return s.Contact == Connecting || s.Cluster.Status.ClusterID == "" ||
		annotations[v1.AnnotationAdopt] == "true" || annotations[v1.AnnotationTookOver] != ""
}

// claim is every ordinal that may be running in the member.
func (s *site) claim() (claimed span) {
	for _, pod := range s.Pods.Ordinals {
		if !s.fenced || !pod.Stranded {
			claimed = claimed.hull(span{int(pod.Ordinal), int(pod.Ordinal) + 1})
		}
	}
	if s.fenced {
		return claimed
	}
	claimed = claimed.hull(s.running())
	if !s.known || s.inDoubt || s.Copy != nil && (!s.Copy.Observed || int(s.Copy.Total) > s.count) {
		claimed = claimed.hull(spanOf(s.last.ClaimedOrdinals))
	}
	return claimed
}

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
		}
		p.fillVacancies()
		p.extendTop()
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

// spareRoom is how many more ordinals the site may be handed.
func (s *site) spareRoom() int {
	return when(s.standing == open && s.writable, max(0, min(s.max, s.capacity)-s.ordinals.size()))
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

// handOver returns the part of vacant that nobody could take.
func (p *plan) handOver(vacant span) span {
	takers := slices.Clone(p.sites)
	slices.SortStableFunc(takers, func(a, b *site) int {
		return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(a.ordinals.size(), b.ordinals.size()), cmp.Compare(a.order, b.order))
	})
	for _, s := range takers {
		if vacant.empty() || s.weight == 0 || !s.ordinals.empty() && !s.ordinals.adjoins(vacant) {
			continue
		}
		n := min(vacant.size(), s.spareRoom())
		s.wantsRoom = s.standing == open && n < vacant.size()
		if n == 0 {
			continue
		}
		taken := span{vacant.start, vacant.start + n}
		if !s.ordinals.empty() && s.ordinals.start == vacant.end {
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
	holders := p.holders()
	next := p.set.first
	var top *site
	if len(holders) > 0 {
		top = holders[len(holders)-1]
		next = top.ordinals.end
	}
	total := p.allOrdinals().end - next
	if total == 0 {
		return
	}

	all := make([]bounds, len(p.sites))
	for i, s := range p.sites {
		size := s.ordinals.size()
		all[i], s.spreadCap = bounds{site: s, floor: size, start: size, most: size}, unbounded
		total += size
		switch {
		case s.standing == open && (s == top || size == 0):
			all[i].most = max(size, s.max)
		case s == top && !s.known && !s.fenced:
			all[i].most = max(size, s.claimed.end-s.ordinals.start) // It may still run what a scale-down took.
		}
	}
	p.applyPolicy(all)
	p.applySpread(all)
	if settle(all, total) > 0 {
		p.unplacedWhy = "new ordinals go only to the member with the highest range, or to one with none"
	}

	growers := slices.Clone(p.sites)
	slices.SortStableFunc(growers, func(a, b *site) int {
		return cmp.Or(cmp.Compare(when(a != top, 1), when(b != top, 1)), cmp.Compare(a.tier, b.tier), cmp.Compare(a.order, b.order))
	})
	for _, s := range growers {
		if added := s.share - s.ordinals.size(); added > 0 {
			s.ordinals = s.ordinals.hull(span{next, next + added})
			next += added
		}
	}
}
