package scheduler

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// smallFleet is the most members for which a status also says why one has nothing.
const smallFleet = 16

func (p *plan) status() v1.WorkloadStatus {
	status := v1.WorkloadStatus{
		ObservedGeneration: p.Workload.GetGeneration(),
		Selector:           selectorOf(p.spec.Selector).String(),
		DesiredReplicas:    int32(p.desired),
		UnplacedReplicas:   int32(p.unplaced),
		CurrentRevision:    p.good,
		UpdateRevision:     p.Revision,
		Rollout:            p.rollout,
		Move:               p.move,
		RebalancedFor:      p.rebalanceRequest(),
		Frozen:             p.frozen,
		Clusters:           make([]v1.ClusterStatus, 0, min(len(p.sites), smallFleet+p.desired)),
	}
	var updates []v1.ClusterUpdate
	tiers := p.tierWeights()
	for _, s := range p.sites {
		if s.update != nil {
			updates = append(updates, *s.update)
		}
		if len(p.sites) > smallFleet && s.idle() {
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
		p.rollout.Clusters, p.rollout.Message = updates, shorten(p.rollout.Message)
	}
	status.UnavailableReplicas = max(0, status.DesiredReplicas-status.AvailableReplicas)
	status.ScaleReplicas = min(status.Replicas, int32(p.replicas))
	status.Conditions = p.conditions(&status)
	return status
}

// idle is true for a member of which there is nothing to report or to remember.
func (s *site) idle() bool {
	return s.share == 0 && s.Copy == nil && s.last.Revision == "" && s.placeholders == 0 && s.lostAt == nil && s.full == nil &&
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
		Write:           s.write,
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
	entry.Message = p.describe(s, why)

	last := s.last
	if s.Contact == Connecting && p.restarting() && last.Reason != "" && last.DesiredReplicas == entry.DesiredReplicas {
		entry.Reason, entry.Message = last.Reason, last.Message
	}
	// What is left of a quota changes with others' pods. That alone is not worth a write.
	if entry.Reason == v1.ReasonNoRoom && last.Reason == entry.Reason && last.DesiredReplicas == entry.DesiredReplicas &&
		withoutFigures(last.Message) == withoutFigures(entry.Message) && last.PendingReplicas == entry.PendingReplicas && s.full == nil {
		entry.Message = last.Message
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

func condition(kind string, holds bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message}
}

func (p *plan) conditions(status *v1.WorkloadStatus) []metav1.Condition {
	if p.restarting() && p.frozen == p.last.Frozen && p.invalid == "" {
		return p.last.Conditions // A restart is no news, and must not move their times.
	}
	stalled, scaling, rolling, moving := p.stalled(status), p.scaling(status), p.rollingUpdate(), p.rebalancing()
	reconciling := condition(v1.ConditionReconciling, false, "Settled", "")
	ready := condition(v1.ConditionReady, true, "Available",
		fmt.Sprintf("%d of %d replicas are available", min(status.AvailableReplicas, status.DesiredReplicas), status.DesiredReplicas))

	if stalled.Status == metav1.ConditionTrue {
		reconciling.Reason = "Stalled"
		ready = condition(v1.ConditionReady, false, stalled.Reason, stalled.Message)
	} else if reason, message := p.unfinished(status, rolling, scaling, moving); reason != "" {
		reconciling = condition(v1.ConditionReconciling, true, reason, message)
		ready = condition(v1.ConditionReady, false, reason, message)
	}
	if warnings := p.warnings(); len(warnings) > 0 {
		ready.Message += "; warning: " + listed(warnings, "; ")
	}

	conditions := []metav1.Condition{ready, stalled, reconciling, scaling, rolling, moving}
	if p.spec.Placement.Spread != nil {
		conditions = append(conditions, p.survivable())
	}
	for i := range conditions {
		c := &conditions[i]
		c.ObservedGeneration, c.LastTransitionTime = status.ObservedGeneration, *stamp(p.Now)
		if last := meta.FindStatusCondition(p.last.Conditions, c.Type); last != nil && last.Status == c.Status {
			c.LastTransitionTime = last.LastTransitionTime
		}
	}
	return conditions
}

// unfinished says what keeps the workload from being Ready, if anything does.
func (p *plan) unfinished(status *v1.WorkloadStatus, underWay ...metav1.Condition) (reason, message string) {
	for _, c := range underWay {
		if c.Status == metav1.ConditionTrue {
			if p.spec.Suspend {
				return "Suspended", "spec.suspend is set, so nothing is written; " + c.Message
			}
			return c.Type, c.Message
		}
	}
	if p.rollout != nil && p.rollout.Phase == v1.RolloutPaused {
		return "Paused", "a changed template waits until the workload is resumed"
	}
	lagging := p.saying(func(s *site) string {
		switch {
		case !s.counts() || s.standing == fixed:
		case s.inDoubt || s.Copy != nil && !s.Copy.Observed:
			return "has not taken up the last change yet"
		case s.available < s.share:
			return cmp.Or(p.troubleOf(s), fmt.Sprintf("%d of %d available", s.available, s.share))
		}
		return ""
	})
	if lagging != "" || status.UnavailableReplicas > 0 {
		return "Unavailable", cmp.Or(lagging, fmt.Sprintf("%d of %d replicas are available", status.AvailableReplicas, p.desired))
	}
	return "", ""
}

// saying lists what say has to say of each member.
func (p *plan) saying(say func(*site) string) string {
	var parts []string
	for _, s := range p.sites {
		if text := say(s); text != "" {
			parts = append(parts, s.name+": "+shorten(text))
		}
	}
	return listed(parts, "; ")
}

func (p *plan) stalled(status *v1.WorkloadStatus) metav1.Condition {
	stall := func(reason, message string) metav1.Condition {
		return condition(v1.ConditionStalled, true, reason, message)
	}
	rejections := p.saying(func(s *site) string {
		if s.full != nil && s.full.Rejected {
			return s.full.Message
		}
		return s.Rejection
	})
	badOverrides := p.saying(func(s *site) string { return s.BadOverride })
	switch {
	case p.frozen != nil:
		return stall(v1.StalledFrozen, p.frozen.Message)
	case p.invalid != "":
		return stall(v1.StalledOrdinalsUnsafe, p.invalid)
	case badOverrides != "":
		return stall(v1.StalledInvalidOverride, badOverrides)
	case p.rollout != nil && p.rollout.Phase == v1.RolloutHalted:
		return stall(v1.StalledRolloutHalted, p.rollout.Message)
	case p.rollout != nil && p.rollout.Phase == v1.RolloutRolledBack:
		return stall(v1.StalledRolledBack, p.rollout.Message)
	case rejections != "":
		return stall(v1.StalledRejected, rejections)
	case p.unplaced > 0 && !p.connecting:
		return stall(v1.StalledUnplaced, fmt.Sprintf("no member may take %s: %s", counted(p.unplaced, "replica"), p.whyUnplaced(status)))
	}
	return condition(v1.ConditionStalled, false, "NotStalled", "")
}

func (p *plan) whyUnplaced(status *v1.WorkloadStatus) string {
	if p.unplacedWhy != "" {
		return p.unplacedWhy
	}
	if len(status.Clusters) == 0 {
		if len(p.sites) > 0 {
			return p.saying(func(s *site) string { return s.why })
		}
		return "the placement selects no member; " + p.memberNames()
	}
	parts := make([]string, len(status.Clusters))
	for i, entry := range status.Clusters {
		parts[i] = entry.Name + ": " + entry.Message
	}
	return listed(parts, "; ")
}

// movement sums up how many replicas are still to be added and to be removed.
func (p *plan) movement() (toAdd, toRemove int) {
	for _, s := range p.sites {
		if s.counts() {
			toAdd, toRemove = toAdd+max(0, s.share-s.count), toRemove+max(0, s.count-s.share)
		}
	}
	return toAdd, toRemove
}

func (p *plan) scaling(status *v1.WorkloadStatus) metav1.Condition {
	toAdd, toRemove := p.movement()
	// A surplus beside a move is that move's surge, unless it came with a lower count.
	wasScaling := meta.IsStatusConditionTrue(p.last.Conditions, v1.ConditionScaling)
	fewer := toRemove > toAdd && (p.desired < int(p.last.DesiredReplicas) || wasScaling)
	more := toAdd > toRemove || status.UnavailableReplicas > 0 && (wasScaling || p.desired > int(p.last.DesiredReplicas))
	unknown := p.saying(func(s *site) string {
		if !s.known && s.share > 0 {
			return s.why
		}
		return ""
	})
	if !fewer && !more {
		return condition(v1.ConditionScaling, false, "Settled", unknown)
	}
	reason := "Up"
	if fewer {
		reason = "Down"
	}
	message := fmt.Sprintf("%d of %d replicas are available", status.AvailableReplicas, p.desired)
	if troubles := p.saying(p.troubleOf); troubles != "" {
		message += "; " + troubles
	}
	if pending := p.sum(func(s *site) int { return s.pending }); pending > 0 {
		message += fmt.Sprintf("; %d pending until a member has room", pending)
	}
	return condition(v1.ConditionScaling, true, reason, message)
}

func (p *plan) rollingUpdate() metav1.Condition {
	if p.rollout == nil {
		return condition(v1.ConditionRollingUpdate, false, "Settled", "")
	}
	return condition(v1.ConditionRollingUpdate, p.rolling(), string(p.rollout.Phase), p.rollout.Message)
}

func (p *plan) rebalancing() metav1.Condition {
	toAdd, toRemove := p.movement()
	was := meta.IsStatusConditionTrue(p.last.Conditions, v1.ConditionRebalancing)
	scaledDown := p.desired < int(p.last.DesiredReplicas) || meta.IsStatusConditionTrue(p.last.Conditions, v1.ConditionScaling)
	if toRemove == 0 || toAdd == 0 && !was && scaledDown {
		return condition(v1.ConditionRebalancing, false, "Settled", "")
	}
	message := counted(toRemove, "replica") + " still to leave"
	if troubles := p.saying(p.troubleOf); troubles != "" {
		message += "; " + troubles
	}
	return condition(v1.ConditionRebalancing, true, "Moving", message)
}
