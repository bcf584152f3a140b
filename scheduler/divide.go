package scheduler

import (
	"cmp"
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// divide gives each site its settled share.
func (p *plan) divide() {
	if p.set != nil {
		p.readOrdinals()
	}
	p.beginMove()
	switch {
	case p.policy == v1.PolicyDuplicated:
		p.duplicate()
	case p.adjoining():
		p.layOutOrdinals()
	default:
		p.divideInterchangeable()
	}
	for _, s := range p.sites {
		if s.known && s.writable && s.capacity > 0 {
			s.lostAt = nil
		}
		if s.full != nil && s.full.RetryAt != nil && !s.full.RetryAt.After(p.Now) && s.share <= int(s.full.Replicas) {
			s.full = nil // It is due for another try, and none is needed.
		}
		p.addStandby(s)
	}
	if p.set != nil && p.set.blocks {
		p.layOutBlocks()
	}
}

// bounds is the range in which a division may put one site's share.
type bounds struct {
	*site
	// floor cannot be taken away, and start is what the site has before anything is handed out.
	floor, start int
	// most is the highest share, room aside.
	most int
	// kept is the share up to which replicas that fit nowhere stay where they wait.
	kept int
}

func (b *bounds) fits() int { return max(b.floor, min(b.most, b.capacity)) }

// boundsOf turns each site's standing into numbers. With keep, replicas start where they are.
func (p *plan) boundsOf(keep bool) []bounds {
	scaledDown := p.replicas < p.sum(func(s *site) int { return s.held }) && p.edited()
	all := make([]bounds, len(p.sites))
	for i, s := range p.sites {
		b := bounds{site: s, most: s.max}
		switch s.standing {
		case open:
		case closed:
			b.most = min(s.max, s.high)
		case anchored:
			b.most = min(s.max, s.held)
			if !scaledDown {
				b.floor = b.most
			}
		case fixed:
			b.floor, b.most = s.count, s.count
		case out:
			b.most = 0
		}
		if b.start = b.floor; keep {
			b.start, b.kept = max(b.floor, min(s.held, b.fits())), s.held
		}
		s.spreadCap = unbounded
		all[i] = b
	}
	return all
}

func (p *plan) divideInterchangeable() {
	keep := p.keepsInPlace()
	all := p.boundsOf(keep)
	p.applyPolicy(all)
	p.desired = p.applySpread(all)
	if keep && p.sum(func(s *site) int { return s.held + s.high }) == 0 &&
		slices.ContainsFunc(p.sites, func(s *site) bool { return s.Contact == Connecting && s.standing != out }) {
		p.unplaced = p.desired // A first placement that lasts must not go to whichever member happens to connect first.
		return
	}
	p.unplaced = settle(all, p.desired)
	for _, s := range p.sites {
		// A member that is merely full lacks nothing: its reason would change with every pod of others.
		lacked := keep && s.last.Reason == v1.ReasonNoRoom
		s.wantsRoom = s.wantsRoom || s.atCapacity && (lacked || s.full != nil || s.lostPods > 0 || p.minSurviving() > 0)
	}
}

// keepsInPlace is true when running replicas stay where they are, whatever the weights say.
func (p *plan) keepsInPlace() bool {
	if p.rebalanceRequest() != p.last.RebalancedFor {
		return false
	}
	if p.rebalance && p.policy != v1.PolicyWeighted {
		// Changes in free room move nothing, but a member that is back from being lost gets its part again.
		return !slices.ContainsFunc(p.sites, func(s *site) bool { return s.lostAt != nil && s.writable && s.capacity > 0 })
	}
	return !p.rebalance
}

func (p *plan) rebalanceRequest() string {
	if p.handsOff() {
		return p.last.RebalancedFor
	}
	return cmp.Or(p.Workload.GetAnnotations()[v1.AnnotationRebalance], p.last.RebalancedFor)
}

// settle divides total, and returns what no site may take. Each round gives up one consideration: first the
// reluctance of members, then the spread, and last their room.
func settle(all []bounds, total int) (unplaced int) {
	seats := seatsOf(all)
	round := func(n int, limit func(*bounds) int) int {
		if n <= 0 {
			return 0
		}
		for i := range all {
			all[i].limit = limit(&all[i])
		}
		return fill(seats, n)
	}

	left := keepStarts(all, seats, total)
	left = round(left, func(b *bounds) int {
		if b.reluctant {
			return min(b.fits(), b.spreadCap, b.high)
		}
		return min(b.fits(), b.spreadCap)
	})
	left = round(left, func(b *bounds) int { return min(b.fits(), b.spreadCap) })
	left = round(left, (*bounds).fits)
	var lastServed *seat
	for _, b := range all {
		if b.share = b.seat.count; b.share > b.start && (lastServed == nil || lastServed.turn(-1).before(b.turn(-1))) {
			lastServed = &b.seat
		}
	}
	for _, b := range all {
		b.atCapacity = b.share >= b.capacity && b.share < b.most && (b.weight > 0 || b.share < b.min)
		b.wantsRoom = b.atCapacity && (left > 0 || lastServed != nil && b.turn(0).before(lastServed.turn(-1)))
	}
	left = round(left, func(b *bounds) int { return min(b.most, b.kept) })
	left = round(left, func(b *bounds) int { return b.most })
	for _, b := range all {
		b.share, b.pending = b.seat.count, b.seat.count-b.share
	}
	return left
}

// keepStarts raises each seat from its floor toward its start, as far as total goes, and returns what is left.
func keepStarts(all []bounds, seats []*seat, total int) int {
	for _, b := range all {
		b.seat.count, b.limit = b.floor, min(b.start, b.spreadCap)
		total -= b.floor
	}
	return retain(seats, max(0, total))
}

func seatsOf(all []bounds) []*seat {
	seats := make([]*seat, len(all))
	for i := range all {
		seats[i] = &all[i].seat
	}
	return seats
}

// duplicate gives every member all the replicas, within its bounds.
func (p *plan) duplicate() {
	for _, b := range p.boundsOf(false) {
		want := p.replicas
		if want > 0 {
			want = max(want, b.min)
		}
		b.share = min(want, b.most)
		if b.standing == fixed {
			b.share = b.floor
		}
		b.pending = max(0, b.share-b.fits())
		b.wantsRoom = b.pending > 0
		p.desired += b.share
	}
	if p.desired == 0 {
		p.desired, p.unplaced = p.replicas, p.replicas
	}
}

// addStandby tops a member's share up with running replicas or with placeholders, as far as it has room.
func (p *plan) addStandby(s *site) {
	if s.entry == nil || s.entry.Standby == nil || s.standing == out || s.standing == fixed {
		return
	}
	standby := s.entry.Standby
	want := min(portion(standby.Replicas, "100%", p.replicas, true), s.max)
	if p.replicas == 0 || standby.Mode == v1.StandbyCold {
		return
	}
	extra := max(0, min(want, s.capacity)-s.share)
	s.wantsRoom = s.wantsRoom || s.share+extra < want
	switch {
	case standby.Mode == v1.StandbyWarm && s.standing == open:
		s.placeholders = extra
	case standby.Mode == v1.StandbyWarm:
		s.placeholders = min(extra, int(s.last.Placeholders))
	case s.standing == open:
		s.hotStandby = extra
	default:
		s.hotStandby = min(extra, int(s.last.StandbyReplicas))
	}
	s.share += s.hotStandby
	p.desired += s.hotStandby
}
