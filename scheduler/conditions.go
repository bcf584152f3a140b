package scheduler

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/util"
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
		status.Warnings = p.last.Warnings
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
		status.Warnings = warnings[:min(len(warnings), longestList)]
		ready.Message += "; warning: " + util.JoinClauses(warnings, longestList)
	}

	conditions := []metav1.Condition{ready, stalled, reconciling, scaling, rolling, moving}
	if p.spec.Placement.Spread != nil {
		conditions = append(conditions, p.survivable())
	}
	for i := range conditions {
		c := &conditions[i]
		c.ObservedGeneration, c.LastTransitionTime = status.ObservedGeneration, *util.Stamp(p.Now)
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
	return util.JoinClauses(parts, longestList)
}

func (p *plan) stalled(status *v1.WorkloadStatus) metav1.Condition {
	stall := func(reason, message string) metav1.Condition {
		return condition(v1.ConditionStalled, true, reason, message)
	}
	rejections := p.saying(func(s *site) string {
		if s.full != nil && s.full.Rejected {
			return s.full.Message
		}
		if s.reason == v1.ReasonMissingDependency {
			return cmp.Or(s.Rejection, s.RefusedDependency)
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
		return stall(v1.StalledUnplaced, fmt.Sprintf("no member may take %s: %s", util.Pluralize(p.unplaced, "replica"), p.whyUnplaced(status)))
	}
	if message := p.whyStaysUnavailable(); message != "" {
		return stall(v1.StalledUnavailable, message)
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
	return util.JoinClauses(parts, longestList)
}

func (p *plan) lastReason(conditionType string) string {
	if c := meta.FindStatusCondition(p.last.Conditions, conditionType); c != nil {
		return c.Reason
	}
	return ""
}
