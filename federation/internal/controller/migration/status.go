package migration

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// The steps of a move. Each is also the reason of an event.
const (
	stepChecked      = "Checked"
	stepCheckpointed = "Checkpointed"
	stepSaved        = "Saved"
	stepHeld         = "Held"
	stepEvicted      = "Evicted"
	stepStopped      = "Stopped"
	stepCreated      = "Created"
	stepAvailable    = "Available"
	stepHandedOver   = "HandedOver"
	stepRequested    = "Requested"
	stepStarted      = "Started"
	stepMoved        = "Moved"
	stepUndoing      = "Undoing"
	stepRestarted    = "Restarted"
	stepUndone       = "Undone"
)

func hasStep(m *v1.Migration, name string) bool {
	return slices.ContainsFunc(m.Status.Steps, func(s v1.MigrationStep) bool { return s.Name == name })
}

func finished(m *v1.Migration) bool {
	return m.Status.Phase == v1.MigrationSucceeded || m.Status.Phase == v1.MigrationFailed
}

// settled is true when nothing is left to do, not even late.
func settled(m *v1.Migration) bool { return finished(m) && m.Status.Leftovers == "" }

// record writes a decision whose writes have been sent into the status.
func record(m *v1.Migration, d decision, now time.Time) {
	s := &m.Status
	if d.failure != nil {
		s.Failure = &v1.MigrationFailure{Reason: d.failure.reason, Message: d.failure.message, Time: metav1.NewTime(now)}
		if hasStep(m, stepChecked) {
			d = do().as(stepUndoing, "%s", d.failure.message)
		} else {
			d = do().end(putBack, "nothing was changed")
		}
	}
	if d.step != "" && !hasStep(m, d.step) {
		s.Steps = append(s.Steps, v1.MigrationStep{Name: d.step, Time: metav1.NewTime(now), Message: d.message})
	}
	switch {
	case d.verdict == moved:
		s.Phase, s.Failure, s.Leftovers, s.Message = v1.MigrationSucceeded, nil, "", d.message
	case d.verdict == putBack:
		s.Phase, s.Leftovers, s.Message = v1.MigrationFailed, "", s.Failure.Message+"; "+d.message
	case s.Leftovers != "":
		s.Phase, s.Message = v1.MigrationFailed, s.Failure.Message+"; not yet put back: "+s.Leftovers
	case hasStep(m, stepChecked):
		s.Phase = v1.MigrationRunning
	default:
		s.Phase = v1.MigrationPending
	}
	if !finished(m) && d.message != "" {
		s.Message = d.message
	}
	if finished(m) && s.CompletionTime == nil {
		s.CompletionTime = new(metav1.NewTime(now))
	}
	s.ObservedGeneration = m.Generation
	setConditions(m, now)
}

func setConditions(m *v1.Migration, now time.Time) {
	s := &m.Status
	reason := string(s.Phase)
	if s.Failure != nil {
		reason = s.Failure.Reason
	}
	set := func(kind string, holds bool) {
		c := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: reason,
			ObservedGeneration: m.Generation, LastTransitionTime: metav1.NewTime(now)}
		if holds {
			c.Status = metav1.ConditionTrue
		}
		if holds || kind == v1.ConditionReady {
			c.Message = s.Message
		}
		meta.SetStatusCondition(&s.Conditions, c)
	}
	set(v1.ConditionReady, s.Phase == v1.MigrationSucceeded)
	set(v1.ConditionReconciling, !finished(m))
	set(v1.ConditionStalled, s.Phase == v1.MigrationFailed)
}
