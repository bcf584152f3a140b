package migration

import (
	"fmt"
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

// The reasons for which a move fails.
const (
	reasonNotFound     = "NotFound"
	reasonNotAllowed   = "NotAllowed"
	reasonNotMovable   = "NotMovable"
	reasonNodeUnfit    = "NodeUnfit"
	reasonRefused      = "Refused"
	reasonVanished     = "Vanished"
	reasonTargetFailed = "TargetFailed"
	reasonCheckpoint   = "CheckpointFailed"
	reasonTimedOut     = "TimedOut"
	reasonCancelled    = "Cancelled"
)

const (
	defaultTimeout = 5 * time.Minute
	// shortestUndo is the least time that putting things back is given, and all that a silent member is.
	shortestUndo = time.Minute
	keepFinished = 24 * time.Hour
)

// A failure is a cause that no retry mends.
type failure struct{ reason, message string }

func (f *failure) Error() string { return f.message }

func failf(reason, format string, args ...any) *failure {
	return &failure{reason, fmt.Sprintf(format, args...)}
}

type verdict int

const (
	// proceed is followed at once by the next decision.
	proceed verdict = iota
	wait
	moved
	putBack
)

// A decision is what to do next. Its writes are sent in order, and may be sent again: the rest is recorded only after
// them.
type decision struct {
	writes  []write
	failure *failure
	verdict verdict
	step    string
	message string
	// A wait ends with a change to the move's pods, with one to what is awaited, or after wake.
	awaits awaited
	wake   time.Duration
}

func do(writes ...write) decision { return decision{writes: writes} }

func fail(reason, format string, args ...any) decision {
	return decision{failure: failf(reason, format, args...)}
}

func waitFor(format string, args ...any) decision {
	return decision{verdict: wait, message: "waiting for " + fmt.Sprintf(format, args...)}
}

func (d decision) as(step, format string, args ...any) decision {
	d.step, d.message = step, fmt.Sprintf(format, args...)
	return d
}

func (d decision) end(v verdict, format string, args ...any) decision {
	d.verdict, d.message = v, fmt.Sprintf(format, args...)
	return d
}

func (d decision) watching(what awaited) decision {
	d.awaits = what
	return d
}

func (d decision) atMost(wake time.Duration) decision {
	if d.wake <= 0 || wake < d.wake {
		d.wake = max(wake, time.Millisecond)
	}
	return d
}

func hasStep(m *v1.Migration, name string) bool {
	return slices.ContainsFunc(m.Status.Steps, func(s v1.MigrationStep) bool { return s.Name == name })
}

func finished(m *v1.Migration) bool {
	return m.Status.Phase == v1.MigrationSucceeded || m.Status.Phase == v1.MigrationFailed
}

// settled is true when nothing is left to do, not even late.
func settled(m *v1.Migration) bool { return finished(m) && m.Status.Leftovers == "" }

func timeoutOf(m *v1.Migration) time.Duration {
	if m.Spec.Timeout == nil {
		return defaultTimeout
	}
	return m.Spec.Timeout.Duration
}

// undoDeadline is when a failed move stops waiting for things to be put back.
func undoDeadline(m *v1.Migration) time.Time {
	return m.Status.Failure.Time.Add(max(timeoutOf(m), shortestUndo))
}

// interruption returns what ends a move from outside, if anything does.
func interruption(m *v1.Migration, now time.Time) *failure {
	switch start := m.Status.StartTime; {
	case m.Status.Failure != nil:
	case m.DeletionTimestamp != nil:
		return failf(reasonCancelled, "the Migration was deleted")
	case start != nil && !now.Before(start.Add(timeoutOf(m))):
		return failf(reasonTimedOut, "timed out after %s: %s", timeoutOf(m), m.Status.Message)
	}
	return nil
}

// record writes a decision whose writes have been sent into the status.
func record(m *v1.Migration, d decision, now time.Time) {
	s := &m.Status
	if d.failure != nil {
		s.Failure = &v1.MigrationFailure{Reason: d.failure.reason, Message: d.failure.message, Time: metav1.NewTime(now)}
		if d = do().as(stepUndoing, "%s", d.failure.message); !hasStep(m, stepChecked) {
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
