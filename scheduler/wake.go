package scheduler

import (
	"time"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
)

// secondLook is how soon to plan again where no event may come to prompt it.
const secondLook = time.Second

// wakeBy asks for the next plan at that time, or earlier.
func (p *plan) wakeBy(at time.Time) { p.wakeAt = util.Earliest(p.wakeAt, at) }

// due reports whether the time has come, and otherwise asks to be woken then.
func (p *plan) due(at time.Time) bool {
	if !at.After(p.Now) {
		return true
	}
	p.wakeBy(at)
	return false
}

// askForSecondLook follows a change of memory on which the next plan acts: room is predicted for another template once
// a rollout stops, and pods are known to be stuck once pending.
func (p *plan) askForSecondLook() {
	otherTemplate := kinds.RolloutStopped(p.rollout) != kinds.RolloutStopped(p.last.Rollout) ||
		p.spec.Paused && p.good != p.last.CurrentRevision
	if otherTemplate || p.anySite(func(s *site) bool { return s.known && s.pending != int(s.last.PendingReplicas) }) {
		p.wakeBy(p.Now.Add(secondLook))
	}
}
