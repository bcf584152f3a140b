package scheduler

import (
	"cmp"
	"fmt"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// rolling is true while a rollout is progressing, which voluntary moves wait for.
func (p *plan) rolling() bool { return p.rollout != nil && p.rollout.Phase == v1.RolloutProgressing }

// resumeRollout takes the rollout up where the last status left it, and finds what the members have done since.
func (p *plan) resumeRollout() {
	p.good, p.goal = cmp.Or(p.last.CurrentRevision, p.Revision), p.Revision
	p.rollout = p.last.Rollout.DeepCopy()
	p.ended = p.last.LastRollout
	if p.rollout != nil {
		p.resumeUpdates()
	} else if p.crashesSoonAfterRollout() {
		p.reopenRollout()
	}
	for _, s := range p.sites {
		p.readRevision(s)
		if s.update != nil && s.known && !p.handsOff() {
			p.checkUpdate(s)
		}
		if s.updated != nil && s.known && !p.handsOff() {
			p.checkUpdated(s)
		}
		s.reluctant = s.reluctant || s.midUpdate()
	}
	p.endRollout()
	for _, s := range p.sites {
		if s.known && s.high == 0 {
			s.revision = p.good
		}
	}
}

// resumeUpdates gives the sites their updates back, and starts the clocks again for a new revision or a retry.
func (p *plan) resumeUpdates() {
	r := p.rollout
	for i := range r.Clusters {
		if s := p.site(r.Clusters[i].Name); s != nil && (!s.known || s.count > 0) {
			s.update = &r.Clusters[i]
		}
	}
	for i := range r.Updated {
		if s := p.site(r.Updated[i].Name); s != nil && p.last.UpdateRevision == p.Revision {
			s.updated = &r.Updated[i]
		}
	}
	if p.last.UpdateRevision != p.Revision || kinds.RolloutStopped(r) && r.Retry != p.retryRequest() {
		p.beginRollout()
		for _, s := range p.sites {
			if s.update != nil {
				s.update.StartedAt = *util.MicroStamp(p.Now)
			}
		}
	}
	if p.rollout.Phase == v1.RolloutRolledBack {
		p.goal = p.good
	}
}

func (p *plan) retryRequest() string { return p.Workload.GetAnnotations()[v1.AnnotationRetryRollout] }

func (p *plan) beginRollout() {
	p.rollout = &v1.RolloutStatus{Phase: v1.RolloutProgressing, StartedAt: *util.Stamp(p.Now), Replicas: int32(p.replicas),
		Retry: p.retryRequest(), Growing: p.edited() && p.replicas > int(p.last.ScaleReplicas)}
}

// failRollout stops the rollout. What says what the member did, as in "was not updated within 10m0s".
func (p *plan) failRollout(s *site, what string) {
	cause := cmp.Or(s.Rejection, s.Pods.Failure, s.Copy.Refusal, s.Pods.UnavailableMessage, s.Pods.UnschedulableMessage, s.Note)
	switch {
	case cause != "":
	case len(s.Pods.Stranded) > 0:
		cause = util.Pluralize(len(s.Pods.Stranded), "replica") + " on nodes that are not Ready"
	case !s.Copy.Observed:
		cause = "its controller has not seen the change"
	default:
		cause = fmt.Sprintf("%d of %d updated, %d available", s.Copy.Updated, s.count, s.available)
	}
	p.rollout.Phase = v1.RolloutHalted
	p.rollout.Message = fmt.Sprintf("%s %s: %s", s.name, what, cause)
	if p.spec.Rollout.OnFailure == v1.FailureRollback && p.good != p.goal {
		p.rollout.Phase, p.goal = v1.RolloutRolledBack, p.good
	}
}

// behind is true for a member whose running pods have yet to be given the goal.
func (p *plan) behind(s *site) bool {
	if !s.writable || s.fenced || s.count == 0 {
		return false
	}
	if p.set != nil && p.replacesPods {
		floor := p.partitionOf(s)
		return floor < s.count && (s.revision != p.goal || s.partition > floor)
	}
	return s.revision != p.goal
}

// holdsUpRollout is true for a member whose update must end before the next starts. One that cannot be read is given
// the time to come back, for the new revision may be what silenced it.
func (p *plan) holdsUpRollout(s *site) bool {
	switch {
	case s.update == nil:
		return false
	case s.writable && !s.fenced:
		return true
	case s.known || s.standing == out:
		return false
	}
	if at, running := p.failoverTime(s); running && p.due(at) {
		return false
	}
	return !p.due(s.update.StartedAt.Add(p.rolloutTimeout()))
}

// endRollout makes the goal the last good revision once some member has proved it and none is left to update.
func (p *plan) endRollout() {
	if kinds.RolloutStopped(p.rollout) {
		return
	}
	unfinished := p.connecting && (p.good != p.goal || p.rollout != nil)
	proved, running, partitioned := false, false, false
	for _, s := range p.sites {
		unfinished = unfinished || p.behind(s) || p.holdsUpRollout(s) || s.lostAvailability()
		proved = proved || s.count > 0 && s.revision == p.goal && s.update == nil
		running = running || s.high > 0 || !s.known && (s.held > 0 || s.last.Replicas > 0)
		partitioned = partitioned || s.count > 0 && p.partitionOf(s) > 0 && (s.revision != p.goal || s.partition > 0)
	}
	// Where nothing runs there is nothing to stage, but a rollout is not proved by the loss of all its members.
	begun := p.last.Rollout != nil && p.last.UpdateRevision == p.Revision && p.replicas > 0
	unproved := p.good != p.goal && !proved && (running || begun)
	if !unfinished && !unproved && !partitioned && (p.good == p.goal || !p.handsOff()) {
		if p.good != p.goal {
			p.ended = nil
			if p.last.Rollout != nil && p.replacesPods {
				p.ended = &v1.EndedRollout{PreviousRevision: p.good, EndedAt: *util.Stamp(p.Now)}
			}
		}
		p.good, p.rollout = p.goal, nil
		for _, s := range p.sites {
			s.update, s.updated = nil, nil
		}
		return
	}

	if p.rollout == nil {
		p.beginRollout()
	}
	p.rollout.Phase, p.rollout.Message = v1.RolloutProgressing, "waiting for a member with replicas that can be updated"
	switch {
	case p.spec.Paused || p.handsOff():
		p.rollout.Phase, p.rollout.Message = v1.RolloutPaused, "paused"
	case partitioned && !unfinished:
		p.rollout.Phase = v1.RolloutPartitioned
		p.rollout.Message = fmt.Sprintf("ordinals below the partition, %d, keep their revision", p.set.first+p.set.partition)
	}
}
