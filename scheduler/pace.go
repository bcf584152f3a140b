package scheduler

import (
	"fmt"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	waitsForUpdate       = "keeps its count until its update ends"
	waitsForPlaceholders = "grows once its placeholders have made room"
)

// pace sets each writable site's target: as near to its share as is safe now.
func (p *plan) pace() {
	if p.adjoining() {
		p.paceRanges()
		return
	}
	p.shrink()
	p.grow()
	p.runTrial()
	if p.set != nil {
		p.paceBlocks()
	}
}

// grow makes up for missing replicas at once, and adds those of a move at most maxSurge at a time.
func (p *plan) grow() {
	// The shares exceed what is desired where a member that cannot be changed keeps a surplus.
	allowed := max(p.desired, p.sum(func(s *site) int { return s.share })) - p.sum((*site).provided)
	waitsForRollout := p.rolling() && !p.anySite((*site).overfull)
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
		s.target += seats[i].count
		switch {
		case s.target == s.share:
		case waitsForRollout:
			s.waits = "grows when the rollout ends"
		default:
			s.waits = fmt.Sprintf("grows as replicas become available, at most %d at a time", p.surge)
		}
	}
}

// provided is how many of the fleet's replicas need no growth elsewhere: those that the member is asked for, less a
// surplus that is stuck. An unread member is taken to run its share.
func (s *site) provided() int {
	switch {
	case s.Contact == Connecting && s.lostAt == nil:
		return max(s.share, int(s.last.Replicas))
	case !s.known:
		return s.share
	case !s.counts():
		return 0
	}
	return s.high - min(s.stuck, max(0, s.high-s.share))
}

func (p *plan) whyNotGrow(s *site) string {
	switch {
	case s.midUpdate():
		return waitsForUpdate
	case s.count > 0 && s.revision != p.good && s.revision != p.goal && s.Copy.Total > s.Copy.Updated:
		return "keeps its count until it runs one revision"
	case int(s.Placeholders.Pods) > s.placeholders:
		return waitsForPlaceholders
	case p.startsLast(s):
		return "grows once the replicas that move have stopped"
	case p.set != nil:
		return p.whyNotInOrder(int(*s.entry.FirstOrdinal))
	}
	return ""
}
