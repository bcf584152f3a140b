package scheduler

import (
	"cmp"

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
		if s.isBack() {
			s.lostAt = nil
		}
		if p.retryDue(s.full) && s.share <= int(s.full.Replicas) {
			s.full = nil // It is due for another try, and none is needed.
		}
		p.addStandby(s)
		s.keepsClaims = s.last.KeepsClaims && !s.handedOver()
	}
	if p.set != nil && p.set.blocks {
		p.layOutBlocks()
	}
}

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
		b.start = b.floor
		if keep {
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
	if keep && p.connecting && p.sum(func(s *site) int { return s.held + s.high }) == 0 {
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
		return !p.anySite(func(s *site) bool { return s.lostAt != nil && s.writable && s.capacity > 0 })
	}
	return !p.rebalance
}

func (p *plan) rebalanceRequest() string {
	if p.handsOff() {
		return p.last.RebalancedFor
	}
	return cmp.Or(p.Workload.GetAnnotations()[v1.AnnotationRebalance], p.last.RebalancedFor)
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
