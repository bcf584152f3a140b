package scheduler

import (
	"cmp"
	"slices"
)

// Replicas that fail in the only members that run them say nothing about whose fault it is. One extra replica in
// another member, a trial, finds that out before anything moves.

// enoughFailures is the number of members in which a revision must fail to be Stalled while trials go on.
const enoughFailures = 3

// failsUnexplained is true when the member's replicas fail, and nothing shows yet that the member is at fault.
func (p *plan) failsUnexplained(s *site) bool {
	return s.failing > 0 && s.unavailable == nil && s.share > 0 && p.runsGoodRevision(s)
}

// mayYetRun is true for a member whose own replicas will soon show whether the revision runs.
func (p *plan) mayYetRun(s *site) bool {
	waitsForLowerOrdinals := s.count == 0 && p.set != nil && p.set.ordered
	return s.writable && s.failing == 0 && s.share > s.pending && s.revision == p.good && !s.midUpdate() &&
		len(s.Pods.Stranded) == 0 && !waitsForLowerOrdinals
}

// chooseTrial picks the member for a trial, if one is needed. A set gets none, for an ordinal is an identity.
func (p *plan) chooseTrial() {
	if !p.anySite(p.failsUnexplained) || !p.replacesUnavailable() || p.set != nil || p.rolling() || p.handsOff() ||
		p.connecting || p.anySite(p.mayYetRun) {
		return
	}
	candidates := slices.DeleteFunc(slices.Clone(p.sites), func(s *site) bool {
		eligible := s.standing == open && s.writable && s.weight > 0 && min(s.max, s.capacity) > 0
		return !eligible || s.share > 0 || s.failing > 0 || s.revision != p.good || s.midUpdate()
	})
	if len(candidates) == 0 {
		return
	}
	slices.MinFunc(candidates, func(a, b *site) int {
		underWay := min(b.high, 1) - min(a.high, 1)
		untried := when(a.unavailable != nil, 1) - when(b.unavailable != nil, 1)
		return cmp.Or(underWay, untried, cmp.Compare(a.tier, b.tier), cmp.Compare(a.tie, b.tie))
	}).trial = true
}

// runTrial keeps the trial's replica, which is no part of any share.
func (p *plan) runTrial() {
	for _, s := range p.sites {
		if s.trial && s.target <= 1 {
			s.target, s.waits = 1, "runs 1 extra replica, to test whether the pods that fail elsewhere can run here"
		}
	}
}

// awaitsEvidence is true while a member that has not failed before may yet show that the revision runs.
func (p *plan) awaitsEvidence() bool {
	failed := p.countSites(func(s *site) bool { return s.failing > 0 || s.unavailable != nil })
	return p.anySite(func(s *site) bool {
		return s.unavailable == nil && (p.mayYetRun(s) || s.trial && failed < enoughFailures)
	})
}
