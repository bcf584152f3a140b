package protocol

import (
	"time"

	"shoal.dev/shoal/internal/util"
)

const (
	firstRetry   = 100 * time.Millisecond
	longestRetry = time.Minute
	// longestStaleRetry is short, for a stale write is no fault of the member's.
	longestStaleRetry = time.Second
	// patientRetries is how often a write may be stale, or go unanswered, before that counts as a failure.
	patientRetries = 3
)

// track follows the writes to one object.
type track struct {
	flight *Write
	// doubt is the largest of the earlier writes whose outcome is unknown.
	doubt *Write
	// wanted is set while a pass finds out which objects its plan would write.
	wanted bool

	// rejection is the member's answer to the last write, which was of that intent.
	rejection, intent string
	failures          int32
	retryAt           time.Time
}

// idle is true when nothing is left to hold against the next write.
func (t *track) idle(now time.Time) bool {
	return !t.wanted && t.doubt == nil && !now.Before(t.retryAt)
}

// end takes in the result of the write under way.
func (t *track) end(now time.Time, result Result) {
	w := t.flight
	t.flight = nil
	backOff := util.BackOff(firstRetry, t.failures, longestRetry)
	t.failures++
	if result.Outcome == Landed {
		t.rejection = ""
		if w.OfPod {
			t.retryAt = now.Add(backOff) // The pod's event may trail the reply by long.
		} else {
			t.doubt, t.failures, t.retryAt = nil, 0, time.Time{}
		}
		w.Errand.Report(result)
		return
	}
	if result.Outcome == Stale {
		if t.failures > patientRetries {
			t.retryAt = now.Add(min(backOff, longestStaleRetry))
		}
		return
	}
	t.retryAt = now.Add(backOff)
	if result.Outcome == Unknown {
		t.doubt = larger(t.doubt, w)
	}
	if failed := result.Outcome == Rejected || t.failures >= patientRetries; failed && result.Err.Error() != t.rejection {
		t.rejection = result.Err.Error()
		w.Errand.Report(result)
	}
}

// larger returns the write of the higher count, of two that may be nil. Either may land, and the plan knows of the
// lowest count from the status.
func larger(earlier, later *Write) *Write {
	if later == nil || earlier != nil && earlier.Replicas > later.Replicas {
		return earlier
	}
	return later
}
