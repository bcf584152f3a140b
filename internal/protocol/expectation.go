package protocol

import (
	"time"

	"shoal.dev/shoal/internal/util"
)

const (
	initialBackOff = 100 * time.Millisecond
	maxBackOff     = time.Minute
	// maxStaleBackOff is short, because a stale write is not the member's fault.
	maxStaleBackOff = time.Second
	// toleratedFailures is how often a write may be stale, or go unanswered, before that counts as a failure.
	toleratedFailures = 3
)

// expectation follows the writes to one object.
type expectation struct {
	inFlight *Write
	// unknown is the largest of the earlier writes whose outcome is unknown.
	unknown *Write
	// planned is set during a pass if its plan has a write to the object.
	planned bool

	// rejection is the member's answer to the last write, which had that intent.
	rejection, intent string
	failures          int32
	retryAt           time.Time
}

// expired is true when nothing here would affect the next write.
func (e *expectation) expired(now time.Time) bool {
	return !e.planned && e.unknown == nil && !now.Before(e.retryAt)
}

// finish takes in the result of the write in flight, and tells whether the user should hear of it.
func (e *expectation) finish(now time.Time, result Result) (report bool) {
	w := e.inFlight
	e.inFlight = nil
	backOff := util.BackOff(initialBackOff, e.failures, maxBackOff)
	e.failures++
	if result.Outcome == Succeeded {
		e.rejection = ""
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
	e.retryAt = now.Add(backOff)
	if result.Outcome == Unknown {
		e.unknown = larger(e.unknown, w)
	}
	if failed := result.Outcome == Rejected || e.failures >= toleratedFailures; failed && result.Err.Error() != e.rejection {
		e.rejection = result.Err.Error()
		return true
	}
	return false
}

// larger returns the write with the higher count, of two that may be nil. Either may take effect, and the plan already
// knows the lowest count from the status.
func larger(earlier, later *Write) *Write {
	if later == nil || earlier != nil && earlier.Replicas() > later.Replicas() {
		return earlier
	}
	return later
}
