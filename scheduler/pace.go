package scheduler

import (
	"fmt"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// pace sets each writable site's target: as near to its share as is safe now.
func (p *plan) pace() {
	if p.adjoining() {
		p.paceRanges()
		return
	}
	p.shrink()
	p.grow()
	if p.set != nil {
		p.paceBlocks()
	}
}

// dependable is how many available replicas the site will still have if every write under way lands.
func (s *site) dependable() int {
	if s.fenced || s.reason == v1.ReasonSettling {
		return 0
	}
	if s.write != nil && s.Copy != nil && !s.Copy.Observed {
		// The status may still count pods that the last shrink is removing.
		return min(s.available, s.low, int(s.write.Replicas))
	}
	return min(s.available, s.low)
}

// spareAvailable is how many available replicas may go without breaking the first promise. It is negative while the
// fleet is short, when not even a replica that it does not depend on may go.
func (p *plan) spareAvailable() int {
	needed := p.desired
	if p.policy == v1.PolicyDuplicated {
		needed = max(p.unplaced, p.sum(func(s *site) int { return when(s.known, s.share) }))
	}
	return p.sum((*site).dependable) - needed
}

// counts is true when the site's replicas are part of the fleet's total.
func (s *site) counts() bool { return s.known && !s.fenced && s.reason != v1.ReasonSettling }

// shrink takes replicas away only while the rest are enough, both as asked for and as available.
func (p *plan) shrink() {
	spareAvailable := p.spareAvailable()
	spare := p.sum(func(s *site) int { return when(s.counts(), s.low) + when(!s.known, s.share) }) - p.desired
	for _, s := range p.sites {
		if !s.writable || s.share >= s.count {
			continue
		}
		if s.fenced && p.hasData || p.stopsFirst(s) {
			spare -= when(s.counts(), max(0, s.low-s.share))
			spareAvailable -= max(0, s.dependable()-s.share)
			s.target = s.share
			continue
		}
		if s.waits = p.whyNotShrink(s); s.waits != "" {
			continue
		}
		lowest := s.share
		if s.counts() {
			lowest = max(lowest, s.low-max(0, spare))
		}
		target, cost := p.affordable(s, lowest, spareAvailable)
		s.target, spareAvailable = target, spareAvailable-cost
		spare -= when(s.counts(), max(0, s.low-target))
		switch {
		case target == s.share:
		case p.unplaced > 0:
			s.waits = fmt.Sprintf("keeps %s until another member can take them", counted(target-s.share, "more replica"))
		default:
			s.waits = fmt.Sprintf("keeps %s until enough are available elsewhere", counted(target-s.share, "more replica"))
		}
	}
}

func (p *plan) whyNotShrink(s *site) string {
	if s.midUpdate() {
		return "keeps its count until its update ends"
	}
	if p.rolling() && int(p.rollout.Replicas) == p.replicas && !s.overfull() {
		return "shrinks when the rollout ends"
	}
	return ""
}

// overfull is true when the site must give up replicas that do not fit, rollout or not.
func (s *site) overfull() bool { return s.count > s.share && s.count > s.capacity }

// affordable returns the lowest count, from lowest up, that costs the fleet at most budget available replicas.
func (p *plan) affordable(s *site, lowest, budget int) (target, cost int) {
	if lowest >= s.low {
		return lowest, 0
	}
	if p.set != nil {
		return s.affordableOrdinals(lowest, budget)
	}
	// Pods that are not Ready go first, unless two revisions share the shrink between them.
	ready := min(s.low, int(max(s.Copy.Ready, s.Pods.Ready)))
	serving := ready > s.strandedReady()
	if s.Copy.Total > s.Copy.Updated && p.replacesPods {
		ready = s.low
	}
	cost = min(s.dependable(), max(0, ready-lowest))
	switch {
	case !serving, cost <= budget:
		return lowest, cost
	case budget < 0:
		return max(lowest, ready), 0
	}
	return max(lowest, ready-budget), budget
}

// grow makes up for missing replicas at once, and adds those of a move at most maxSurge at a time.
func (p *plan) grow() {
	allowed := p.desired - p.unplaced - p.sum(func(s *site) int {
		if !s.known {
			return s.share
		}
		return when(s.counts(), s.high-min(s.stuck, max(0, s.high-s.share)))
	})
	waitsForRollout := p.rolling() && p.sum(func(s *site) int { return when(s.overfull(), 1) }) == 0
	switch {
	case p.policy == v1.PolicyDuplicated:
		allowed = unbounded
	case !waitsForRollout:
		allowed += p.surge
	}

	var growers []*site
	var seats []*seat
	for _, s := range p.sites {
		if !s.writable || s.share <= s.count {
			continue
		}
		if s.waits = p.whyNotGrow(s); s.waits == "" {
			// What is being written already has been counted.
			s.target = min(s.high, s.share)
			growers = append(growers, s)
			seats = append(seats, &seat{weight: min(heaviestWeight, s.share-s.target), tie: s.tie,
				min: s.share - s.pending - s.target, limit: s.share - s.target})
		}
	}
	fill(seats, max(0, allowed))
	for i, s := range growers {
		switch s.target += seats[i].count; {
		case s.target == s.share:
		case waitsForRollout:
			s.waits = "grows when the rollout ends"
		default:
			s.waits = fmt.Sprintf("grows as replicas become available, at most %d at a time", p.surge)
		}
	}
}

func (p *plan) whyNotGrow(s *site) string {
	switch {
	case s.midUpdate():
		return "keeps its count until its update ends"
	case s.count > 0 && s.revision != p.good && s.revision != p.goal && s.Copy.Total > s.Copy.Updated:
		return "keeps its count until it runs one revision"
	case int(s.Placeholders.Pods) > s.placeholders:
		return "grows once its placeholders have made room"
	case p.startsLast(s):
		return "grows once the replicas that move have stopped"
	case p.set != nil:
		return p.whyNotInOrder(int(*s.entry.FirstOrdinal))
	}
	return ""
}
