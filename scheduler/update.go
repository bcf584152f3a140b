package scheduler

import (
	"cmp"
	"time"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// midUpdate is true while the member runs pods of two revisions. One that only soaks is fully updated.
func (s *site) midUpdate() bool { return s.update != nil && s.update.SoakingSince == nil }

func (p *plan) readRevision(s *site) {
	switch c := s.Copy; {
	case c == nil:
		s.revision = p.good
		return
	case s.update != nil:
		s.revision = s.update.Revision
	case c.Adopting, c.Unaffected && p.goal == p.Revision:
		s.revision = p.goal
	case p.frozen == nil && p.inherits(c) && (c.DriftBy != "" || s.Unsettled != nil):
		// It may have been edited while no host looked, and adopted as it runs. Its marked revision would restart it.
		s.revision = p.goal
	default:
		s.revision = c.Revision
	}
	s.partition = int(s.Copy.Partition)
}

// checkUpdate ends a member's update when it has soaked, and the rollout when the member has run out of time.
func (p *plan) checkUpdate(s *site) {
	u := s.update
	returning := u.Revision != p.Revision && u.Revision == p.good
	waived := returning && (p.rollout.Phase == v1.RolloutHalted || int(s.last.DesiredReplicas) < s.count)
	if u.SoakingSince != nil && s.count != int(s.last.Replicas) {
		u.StartedAt = *util.MicroStamp(p.Now) // New pods get the timeout afresh, for a soak may outlast it.
	}
	switch {
	case u.Revision != p.goal && !returning:
		u.SoakingSince = nil // It runs an abandoned revision, and is first in line for the new one.
	case p.soaksUnobserved(s):
	case !p.isUpdated(s, waived):
		u.SoakingSince = nil
		if !kinds.RolloutStopped(p.rollout) && !p.waitsOnFleet(s) && p.due(u.StartedAt.Add(p.rolloutTimeout())) {
			p.failRollout(s, "was not updated within "+p.rolloutTimeout().String())
		}
	case returning:
		s.update = nil
	default:
		u.SoakingSince = cmp.Or(u.SoakingSince, util.MicroStamp(p.Now))
		if s.updated == nil && p.replacesPods && p.good != p.Revision {
			s.updated = &v1.UpdatedCluster{Name: s.name, Available: int32(min(s.available, s.count))}
		}
		if p.due(u.SoakingSince.Add(p.stageOf(s).soak)) {
			s.update = nil
		}
	}
}

// soaksUnobserved is true while a member that soaks has yet to see a later write, such as a new count. The soak then
// neither breaks nor ends, or an autoscaler could keep a rollout going for ever.
func (p *plan) soaksUnobserved(s *site) bool {
	u := s.update
	return u.SoakingSince != nil && !s.Copy.Observed && s.Copy.Revision == u.Revision &&
		!p.due(u.SoakingSince.Add(p.stageOf(s).soak+p.rolloutTimeout()))
}

func (p *plan) rolloutTimeout() time.Duration {
	return durationOr(p.spec.Rollout.Timeout, 10*time.Minute)
}

// isUpdated is true when the member runs only the revision that it was given and, unless that is waived, is as
// available as it was before.
func (p *plan) isUpdated(s *site, waiveAvailability bool) bool {
	c := s.Copy
	switch {
	case c.Revision != s.update.Revision || !c.Observed:
		return false
	case !p.replacesPods:
		return true
	case p.set != nil:
		return s.partition <= p.partitionOf(s) && (s.podReplaced() || waiveAvailability && int(c.Updated) >= s.count)
	}
	needed := min(s.count, int(s.update.AvailableBefore))
	return c.Total == c.Updated && int(c.Updated) >= needed && (waiveAvailability || s.available >= needed)
}

// steerUpdate looks after a member that has been started.
func (p *plan) steerUpdate(s *site, going bool) {
	switch {
	case going && s.revision != p.goal:
		p.startUpdate(s, p.goal)
	case p.rollout.Phase == v1.RolloutHalted && s.midUpdate() && s.share != s.count && s.revision != p.good:
		p.startUpdate(s, p.good)
	case p.set != nil:
		p.stepPartition(s, going || s.revision == p.good)
	}
	p.relieveSurge(s)
}

// startUpdate keeps the availability from before an abandoned revision, or a second bad one would pass as no worse.
func (p *plan) startUpdate(s *site, revision string) {
	before := int32(min(s.available, s.count))
	if s.update != nil {
		before = max(before, s.update.AvailableBefore)
	}
	s.update = &v1.ClusterUpdate{Name: s.name, Revision: revision, StartedAt: *util.MicroStamp(p.Now), AvailableBefore: before}
	s.revision = revision
	if s.Copy.Revision == revision {
		p.wakeBy(p.Now.Add(secondLook)) // There may be nothing to write, and so no event.
	}
	if p.set != nil {
		p.stepPartition(s, true)
	}
}

// relieveSurge lets a member that has no room for a surge pod stop one pod first. Its own maxUnavailable may round
// to zero, or be used up by Pending pods, where the fleet's as a whole is not.
func (p *plan) relieveSurge(s *site) {
	full := s.capacity > 0 && s.capacity <= s.count
	if !full || p.maxUnavailable == nil || portion(p.maxUnavailable, "", p.desired, false) == 0 || !s.midUpdate() {
		return
	}
	needed := max(0, s.count-int(s.update.AvailableBefore)) + 1
	if needed > portion(p.maxUnavailable, "", s.count, false) {
		s.update.MaxUnavailable = int32(needed)
	}
}
