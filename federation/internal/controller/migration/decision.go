package migration

import (
	"fmt"
	"time"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	defaultTimeout = 5 * time.Minute
	// shortestUndo is the least time that putting things back is given, and all that a silent member is.
	shortestUndo = time.Minute
	keepFinished = 24 * time.Hour
)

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
