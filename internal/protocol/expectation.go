package protocol

import (
	"time"

	"shoal.dev/shoal/internal/util"
	"shoal.dev/shoal/scheduler"
)

const (
	initialBackOff = 100 * time.Millisecond
	maxBackOff     = time.Minute
	// maxFailedBackOff is for a member that is busy, and may take the write at any moment.
	maxFailedBackOff = 5 * time.Second
	// maxStaleBackOff is short, because a stale write is not the member's fault.
	maxStaleBackOff = time.Second
	// toleratedFailures is how often a write may be stale before it backs off, and may fail before an event says so.
	toleratedFailures = 3
)

// expectation follows the writes to one object.
type expectation struct {
	inFlight *Write
	// unknown is the largest of the earlier writes whose outcome is unknown.
	unknown *Write
	// planned is set during a pass if its plan has a write to the object.
	planned bool

	// intent is that of the last write. If that did not succeed, either rejection or failure says why.
	intent    string
	rejection string
	failure   *scheduler.WriteFailure
	// reported is the last error of which the user has heard.
	reported string
	failures int32
	retryAt  time.Time
}

// expired is true when nothing here would affect the next write.
func (e *expectation) expired(now time.Time) bool {
	return !e.planned && e.unknown == nil && !now.Before(e.retryAt)
}

// abandonShrinkBelow stops waiting for a shrink in flight if the next write has a higher count. That write keeps the
// shrink from taking effect only by arriving first, so it must not wait for the shrink's timeout.
func (e *expectation) abandonShrinkBelow(next *Write) {
	if w := e.inFlight; w != nil && w.Step.Shrinks && !w.Placeholders && next.Replicas() > w.Replicas() {
		e.unknown, e.inFlight = larger(e.unknown, w), nil
	}
}

// finish takes in the result of the write in flight, and tells whether the user should hear of it.
func (e *expectation) finish(now time.Time, result Result) (report bool) {
	w := e.inFlight
	e.inFlight = nil
	backOff := util.BackOff(initialBackOff, e.failures, maxBackOff)
	e.failures++
	if result.Outcome == Succeeded {
		e.forgetErrors()
		if w.Operation == DeletePod {
			e.retryAt = now.Add(backOff) // The pod's event may come long after the reply.
		} else {
			e.unknown, e.failures, e.retryAt = nil, 0, time.Time{}
		}
		return true
	}
	if result.Outcome == Stale {
		if e.failures > toleratedFailures {
			e.retryAt = now.Add(min(backOff, maxStaleBackOff))
		}
		return false
	}
	if result.Outcome == Unknown {
		e.unknown = larger(e.unknown, w)
	}
	message := result.Err.Error()
	if result.Outcome == Rejected {
		e.rejection, e.failure = message, nil
	} else {
		since := now
		if e.failure != nil {
			since = e.failure.Since
		}
		e.rejection, e.failure = "", &scheduler.WriteFailure{Message: message, Since: since}
	}
	if result.Outcome == Failed {
		backOff = min(backOff, maxFailedBackOff)
	}
	e.retryAt = now.Add(backOff)
	if report = (result.Outcome == Rejected || e.failures >= toleratedFailures) && message != e.reported; report {
		e.reported = message
	}
	return report
}

func (e *expectation) forgetErrors() (hadAny bool) {
	hadAny = e.rejection != "" || e.failure != nil
	e.rejection, e.failure, e.reported = "", nil, ""
	return hadAny
}

// larger returns the write with the higher count, of two that may be nil. Either may take effect, and the plan already
// knows the lowest count from the status.
func larger(earlier, later *Write) *Write {
	if later == nil || earlier != nil && earlier.Replicas() > later.Replicas() {
		return earlier
	}
	return later
}
