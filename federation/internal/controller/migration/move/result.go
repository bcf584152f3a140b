// Package move holds what moves of pods and moves of replicas have in common: the steps that a Migration records, the
// result of one reconcile, failures, deadlines and the checks on the host.
package move

import (
	"fmt"
	"time"
)

// Outcome says how a move goes on after a reconcile.
type Outcome int

const (
	// Continue asks for the next reconcile at once.
	Continue Outcome = iota
	// Wait asks for the next reconcile after an event, or after RequeueAfter.
	Wait
	// Succeeded ends the Migration in the phase Succeeded.
	Succeeded
	// Undone ends the Migration in the phase Failed, with nothing left to undo.
	Undone
)

// Result is what one reconcile has achieved. The controller records it in the Migration's status.
type Result struct {
	Outcome Outcome
	// Step is the step that has been completed, if any.
	Step    string
	Message string
	// Failure starts the undoing of the move.
	Failure      *Failure
	RequeueAfter time.Duration
}

// Complete records a step.
func Complete(step, format string, args ...any) Result {
	return Result{Step: step, Message: fmt.Sprintf(format, args...)}
}

// WaitFor waits, with a message that starts with "waiting for".
func WaitFor(format string, args ...any) Result {
	return Result{Outcome: Wait, Message: "waiting for " + fmt.Sprintf(format, args...)}
}

// Fail gives the move up, and starts to undo it.
func Fail(reason, format string, args ...any) Result {
	return Result{Failure: Failuref(reason, format, args...)}
}

// End ends the Migration as Succeeded or Undone.
func End(outcome Outcome, format string, args ...any) Result {
	return Result{Outcome: outcome, Message: fmt.Sprintf(format, args...)}
}

// RequeueWithin returns the result with a RequeueAfter of at most limit.
func (r Result) RequeueWithin(limit time.Duration) Result {
	if r.RequeueAfter <= 0 || limit < r.RequeueAfter {
		r.RequeueAfter = max(limit, time.Millisecond)
	}
	return r
}
