package scheduler

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/times"
	"shoal.dev/shoal/internal/wording"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func condition(kind string, holds bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message}
}

func (p *plan) conditions(status *v1.WorkloadStatus) []metav1.Condition {
	if p.anyConnecting() && !p.edited() && p.frozen == p.last.Frozen && (p.invalid == "" || p.wasUnsafe()) {
		return p.last.Conditions // A restart is no news, and must not move their times.
	}
	stalled, scaling, rolling := p.stalled(status), p.scaling(status), p.rollingUpdate()
	moving := p.rebalancing(scaling)
	reconciling := condition(v1.ConditionReconciling, false, "Settled", "")
	ready := condition(v1.ConditionReady, true, "Available", p.availability(status))

	if stalled.Status == metav1.ConditionTrue {
		reconciling.Reason = "Stalled"
		ready = condition(v1.ConditionReady, false, stalled.Reason, stalled.Message)
	} else if reason, message := p.unfinished(status, rolling, scaling, moving); reason != "" {
		reconciling = condition(v1.ConditionReconciling, true, reason, message)
		ready = condition(v1.ConditionReady, false, reason, message)
	}
	if warnings := p.warnings(); len(warnings) > 0 {
		ready.Message += "; warning: " + wording.Clauses(warnings, longestList)
	}

	conditions := []metav1.Condition{ready, stalled, reconciling, scaling, rolling, moving}
	if p.spec.Placement.Spread != nil {
		conditions = append(conditions, p.survivable())
	}
	for i := range conditions {
		c := &conditions[i]
		c.ObservedGeneration, c.LastTransitionTime = status.ObservedGeneration, *times.Stamp(p.Now)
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
	switch {
	case status.UnavailableReplicas > 0:
		return "Unavailable", joined(p.availability(status), lagging, p.saying(whyUnread))
	case lagging != "":
		return "Unavailable", lagging
	}
	return "", ""
}

func (p *plan) availability(status *v1.WorkloadStatus) string {
	return fmt.Sprintf("%d of %d replicas are available", min(int(status.AvailableReplicas), p.desired), p.desired)
}

func whyUnread(s *site) string {
	if s.known || s.share == 0 {
		return ""
	}
	return s.why
}

// saying lists what say has to say of each member.
func (p *plan) saying(say func(*site) string) string {
	var parts []string
	for _, s := range p.sites {
		if text := say(s); text != "" {
			parts = append(parts, s.name+": "+shorten(text))
		}
	}
	return wording.Clauses(parts, longestList)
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
	case p.unplaced > 0 && !p.anyConnecting():
		return stall(v1.StalledUnplaced, fmt.Sprintf("no member may take %s: %s", wording.Count(p.unplaced, "replica"), p.whyUnplaced(status)))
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
	return wording.Clauses(parts, longestList)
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

const scalingUp, scalingDown = "Up", "Down"

func (p *plan) lastReason(conditionType string) string {
	if c := meta.FindStatusCondition(p.last.Conditions, conditionType); c != nil {
		return c.Reason
	}
	return ""
}

func (p *plan) scaling(status *v1.WorkloadStatus) metav1.Condition {
	toAdd, toRemove := p.movement()
	// A surplus beside a move is that move's surge, unless it came with a lower count.
	was := p.lastReason(v1.ConditionScaling)
	fewer := toRemove > toAdd+p.unplaced && (p.desired < int(p.last.DesiredReplicas) || was == scalingDown)
	more := toAdd > toRemove || status.UnavailableReplicas > 0 && (was == scalingDown || was == scalingUp || p.desired > int(p.last.DesiredReplicas))
	if !fewer && !more {
		return condition(v1.ConditionScaling, false, "Settled", "")
	}
	reason := scalingUp
	if fewer {
		reason = scalingDown
	}
	message := p.availability(status)
	if fewer {
		message = wording.Count(toRemove-toAdd, "replica") + " still to stop"
	}
	message = joined(message, p.saying(p.troubleOf), p.saying(whyUnread))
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

func (p *plan) rebalancing(scaling metav1.Condition) metav1.Condition {
	toAdd, toRemove := p.movement()
	was := meta.IsStatusConditionTrue(p.last.Conditions, v1.ConditionRebalancing)
	if toRemove == 0 || toAdd == 0 && !was && scaling.Reason == scalingDown {
		return condition(v1.ConditionRebalancing, false, "Settled", "")
	}
	return condition(v1.ConditionRebalancing, true, "Moving", joined(wording.Count(toRemove, "replica")+" still to leave", p.saying(p.troubleOf)))
}

// survivable says whether the shares, as far as they fit in members that answer, outlast the loss of any one domain.
func (p *plan) survivable() metav1.Condition {
	held, total, largest := map[string]int{}, 0, ""
	for _, s := range p.sites {
		if s.known && !s.fenced {
			name := p.domainOf(s)
			held[name] += s.share - s.pending
			total += s.share - s.pending
			if held[name] > held[largest] {
				largest = name
			}
		}
	}
	left, needed := total-held[largest], p.minSurviving()
	if left >= needed {
		return condition(v1.ConditionSurvivable, true, "Spread",
			fmt.Sprintf("after the loss of any one domain at least %d of the %d needed remain", left, needed))
	}

	short := fmt.Sprintf("the loss of %s would leave %d of the %d needed", largest, left, needed)
	if total == 0 {
		short = "no replica has a place"
	}
	switch lost := p.lostDomain(); {
	case lost != "":
		return condition(v1.ConditionSurvivable, false, "DomainLost", lost+" is lost; "+short)
	case p.sum(func(s *site) int { return when(!s.known, s.share) }) > 0:
		return condition(v1.ConditionSurvivable, false, "MemberUnknown", "a member cannot be read; without it, "+short)
	case p.set != nil:
		return condition(v1.ConditionSurvivable, false, "NoExtras", short+"; a FleetStatefulSet gets no extra replicas")
	}
	return condition(v1.ConditionSurvivable, false, "TooLittleRoom",
		fmt.Sprintf("%s; other domains need room for %d more", short, needed-left))
}
