package protocol

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const maxPanicLength = 300

// Obstacle is why no plan at all can be made for a workload.
type Obstacle struct{ Reason, Message string }

// InvalidSpec returns the obstacle of a workload that could not be decoded, and otherwise nil.
func InvalidSpec(w v1.Workload) *Obstacle {
	why := kinds.WhyInvalid(w)
	if why == "" {
		return nil
	}
	return &Obstacle{v1.StalledInvalidSpec, why + ". Correct the workload. Until then its copies stay as they are, and do not fail over"}
}

// InternalError returns the obstacle of a workload on which Shoal has panicked with this value.
func InternalError(value any) *Obstacle {
	return &Obstacle{v1.StalledInternalError, fmt.Sprintf("Shoal failed on this workload: %s. Undo its last change, and report the "+
		"controller's log as a bug. Until then its copies stay as they are, and do not fail over", util.Truncate(fmt.Sprint(value), maxPanicLength))}
}

// StatusOf returns the workload's status, with conditions that name the obstacle. The rest stays, because the next plan
// starts from it.
func (o *Obstacle) StatusOf(w v1.Workload, now time.Time) *v1.WorkloadStatus {
	status := w.WorkloadStatus().DeepCopy()
	status.ObservedGeneration = w.GetGeneration()
	set := func(conditionType string, holds metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{Type: conditionType, Status: holds, Reason: reason, Message: message,
			ObservedGeneration: w.GetGeneration(), LastTransitionTime: *util.Stamp(now)})
	}
	set(v1.ConditionReady, metav1.ConditionFalse, o.Reason, o.Message)
	set(v1.ConditionReconciling, metav1.ConditionFalse, v1.ConditionStalled, "")
	// The next plan must still find that its record of the ordinals cannot be trusted.
	if was := meta.FindStatusCondition(status.Conditions, v1.ConditionStalled); was == nil || was.Reason != v1.StalledOrdinalsUnsafe {
		set(v1.ConditionStalled, metav1.ConditionTrue, o.Reason, o.Message)
	}
	return status
}

// Stall stands in for Reconcile where there is an obstacle. It writes to no member.
func (s *State) Stall(o *Obstacle, now time.Time) {
	from := s.Planned
	if s.provisional {
		from = s.Stored
	}
	s.Planned, s.provisional = WithStatus(s.Stored, o.StatusOf(from, now)), false
}
