package scheduler

import (
	"strings"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// smallFleet is the most members for which a status also says why one has nothing.
const smallFleet = 16

func (p *plan) status() v1.WorkloadStatus {
	status := v1.WorkloadStatus{
		ObservedGeneration: p.Workload.GetGeneration(),
		Selector:           kinds.Selector(p.spec.Selector).String(),
		DesiredReplicas:    int32(p.desired),
		UnplacedReplicas:   int32(p.unplaced),
		CurrentRevision:    p.good,
		UpdateRevision:     p.Revision,
		Rollout:            p.rollout,
		LastRollout:        p.ended,
		Move:               p.move,
		RebalancedFor:      p.rebalanceRequest(),
		Frozen:             p.frozen,
	}
	listed := func(s *site) bool { return len(p.sites) <= smallFleet || !s.idle() }
	// The caller keeps the status for as long as the workload exists, so it gets no spare capacity.
	status.Clusters = make([]v1.ClusterStatus, 0, p.sum(func(s *site) int { return when(listed(s), 1) }))
	var updates []v1.ClusterUpdate
	var updated []v1.UpdatedCluster
	tiers := p.tierWeights()
	for _, s := range p.sites {
		if s.update != nil {
			updates = append(updates, *s.update)
		}
		if s.updated != nil {
			updated = append(updated, *s.updated)
		}
		if !listed(s) {
			continue
		}
		entry := p.entryOf(s, tiers)
		status.Clusters = append(status.Clusters, entry)
		if s.Copy != nil {
			status.Replicas += s.Copy.Total
			status.ReadyReplicas += entry.ReadyReplicas
			status.AvailableReplicas += int32(s.available)
			status.UpdatedReplicas += entry.UpdatedReplicas
		}
	}
	for _, name := range p.notJoined() {
		if p.site(name) == nil {
			status.Clusters = append(status.Clusters, v1.ClusterStatus{Name: name, Reason: v1.ReasonNotJoined,
				Message: "no MemberCluster has this name; " + p.memberNames()})
		}
	}
	if p.rollout != nil {
		p.rollout.Clusters, p.rollout.Updated, p.rollout.Message = updates, updated, shorten(p.rollout.Message)
	}
	status.UnavailableReplicas = max(0, status.DesiredReplicas-status.AvailableReplicas)
	status.ScaleReplicas = min(status.Replicas, int32(p.replicas))
	status.Conditions = p.conditions(&status)
	return status
}

// idle is true for a member of which there is nothing to report or to remember.
func (s *site) idle() bool {
	return s.share == 0 && s.Copy == nil && s.last.Revision == "" && s.placeholders == 0 && s.lostAt == nil && s.full == nil &&
		s.unavailable == nil && !s.trial && s.RefusedDependency == "" &&
		s.write == nil && s.Conflict == "" && s.Rejection == "" && s.BadOverride == "" && s.ordinals.empty() && s.claimed.empty()
}

func (p *plan) entryOf(s *site, tiers tierWeights) v1.ClusterStatus {
	entry := v1.ClusterStatus{
		Name:            s.name,
		DesiredReplicas: int32(s.share),
		Replicas:        int32(s.count),
		ReadyReplicas:   int32(s.ready),
		PendingReplicas: int32(s.pending),
		StandbyReplicas: int32(s.hotStandby),
		Placeholders:    int32(s.placeholders),
		LostAt:          s.lostAt,
		Ordinals:        s.ordinals.toRange(),
		ClaimedOrdinals: s.claimed.toRange(),
		KeepsClaims:     s.keepsClaims,
		Full:            s.full,
		Unavailable:     s.unavailable,
		Write:           s.write,
		Regrowth:        s.regrowth,
		Drift:           s.drift,
	}
	if !s.known {
		entry.Replicas, entry.Revision = s.last.Replicas, s.last.Revision
		entry.PendingReplicas = min(s.last.PendingReplicas, entry.DesiredReplicas)
	} else if s.Copy != nil {
		entry.Revision = s.Copy.Revision
		if s.Copy.Revision == p.Revision && s.Copy.Observed {
			entry.UpdatedReplicas = s.Copy.Updated
		}
	}
	var why string
	entry.Reason, why = p.explain(s, tiers)
	entry.Message, entry.Detail = p.describe(s, why)

	last := s.last
	if s.Contact == Connecting && p.restarting() && last.Reason != "" && last.DesiredReplicas == entry.DesiredReplicas {
		entry.Reason, entry.Message, entry.Detail = last.Reason, last.Message, last.Detail
	}
	// What is left of a quota changes with others' pods. That alone is not worth a write.
	if entry.Reason == v1.ReasonNoRoom && last.Reason == entry.Reason && last.DesiredReplicas == entry.DesiredReplicas &&
		withoutFigures(last.Message) == withoutFigures(entry.Message) && last.PendingReplicas == entry.PendingReplicas && s.full == nil {
		entry.Message, entry.Detail = last.Message, last.Detail
	}
	return entry
}

func withoutFigures(message string) string {
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}, message)
}
