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
