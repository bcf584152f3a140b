package scheduler

import (
	"cmp"
	"slices"
	"time"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// readinessGrace keeps a rollout from failing on a pod whose node is about to be seen as not Ready, or has just
// come back.
const readinessGrace = 5 * time.Second

// crashWindow is how long after its end a rollout still fails if its pods crash. A pod without a probe is Ready at
// once, so a rollout of such pods can end before the first of them does.
const crashWindow = time.Minute

func (p *plan) crashesSoonAfterRollout() bool {
	if p.ended == nil || p.good != p.Revision || p.handsOff() || p.Now.Sub(p.ended.EndedAt.Time) > crashWindow {
		return false
	}
	return p.anySite(func(s *site) bool {
		return s.runsOnly(p.Revision) && s.Pods.Failure != "" && s.available < s.count &&
			slices.ContainsFunc(s.Pods.Unavailable, func(pod UnavailablePod) bool { return pod.WasReady })
	})
}

func (s *site) runsOnly(revision string) bool {
	return s.counts() && s.count > 0 && s.Copy.Revision == revision && s.Copy.Total == s.Copy.Updated
}

// reopenRollout takes the end of a rollout back, so that the check of its updated members fails it.
func (p *plan) reopenRollout() {
	p.good, p.ended = p.ended.PreviousRevision, nil
	p.beginRollout()
	for _, s := range p.sites {
		if s.runsOnly(p.Revision) {
			s.updated = &v1.UpdatedCluster{Name: s.name, Available: int32(s.count)}
		}
	}
}

// lostAvailability is true for an updated member that has fewer available replicas than it had after its update.
func (s *site) lostAvailability() bool {
	return s.known && s.updated != nil && s.updated.UnavailableSince != nil
}

// checkUpdated fails the rollout when a member that it has updated loses availability. That is at once if the pods
// themselves fail. A pod that was evicted, or whose node is down, has the rollout's timeout to be replaced.
func (p *plan) checkUpdated(s *site) {
	u := s.updated
	if s.count == 0 || s.fenced || s.revision != p.Revision {
		s.updated = nil
		return
	}
	u.Available = min(u.Available, int32(s.count))
	if s.available >= int(u.Available) {
		u.UnavailableSince = nil
		return
	}
	u.UnavailableSince = cmp.Or(u.UnavailableSince, util.Stamp(p.Now))
	lostReadiness := slices.ContainsFunc(s.Pods.Unavailable, func(pod UnavailablePod) bool {
		return pod.WasReady && pod.ReadyAgainAt.IsZero() && p.due(pod.Since.Add(readinessGrace))
	})
	if s.Pods.Failure == "" && !lostReadiness && !p.due(u.UnavailableSince.Add(p.rolloutTimeout())) {
		return
	}

	// The member is in mid-update again, so that a rollback or a new template goes to it first.
	s.update = &v1.ClusterUpdate{Name: s.name, Revision: s.revision, StartedAt: *util.MicroStamp(p.Now), AvailableBefore: u.Available}
	s.updated = nil
	if !kinds.RolloutStopped(p.rollout) {
		p.failRollout(s, "lost availability after its update")
	}
}
