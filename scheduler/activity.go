package scheduler

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// The reasons of a true Scaling condition.
const scalingUp, scalingDown = "Up", "Down"

// movement sums up how many replicas are still to be added and to be removed.
func (p *plan) movement() (toAdd, toRemove int) {
	for _, s := range p.sites {
		if s.counts() {
			toAdd += max(0, s.share-s.count)
			toRemove += max(0, s.count-s.share-when(s.trial, 1))
		}
	}
	return toAdd, toRemove
}

func (p *plan) scaling(status *v1.WorkloadStatus) metav1.Condition {
	toAdd, toRemove := p.movement()
	// A surplus beside a move is that move's surge, unless it came with a lower count.
	was := p.lastReason(v1.ConditionScaling)
	fewer := toRemove > toAdd+p.unplaced && (p.desired < int(p.last.DesiredReplicas) || was == scalingDown)
	scaled := was == scalingDown || was == scalingUp || p.desired > int(p.last.DesiredReplicas)
	more := toAdd > toRemove || scaled && status.UnavailableReplicas > 0
	if !fewer && !more {
		return condition(v1.ConditionScaling, false, "Settled", "")
	}
	reason, message := scalingUp, p.availability(status)
	if fewer {
		reason, message = scalingDown, util.Pluralize(toRemove-toAdd, "replica")+" still to stop"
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
	return condition(v1.ConditionRebalancing, true, "Moving", joined(util.Pluralize(toRemove, "replica")+" still to leave", p.saying(p.troubleOf)))
}
