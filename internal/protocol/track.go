package protocol

import "time"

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
	// doubt is an earlier write whose outcome is unknown.
	doubt *Write
	// wanted is set while a pass finds out which objects its plan would write.
	wanted bool

	// rejection is the member's answer to the last write, which was of that intent.
	rejection, intent string
	failures          int
	retryAt           time.Time
}

// idle is true when forgetting the track would change nothing.
func (t *track) idle(now time.Time) bool {
	return t.doubt == nil && t.rejection == "" && t.failures == 0 && !now.Before(t.retryAt)
}

// end takes in the result of the write under way.
func (t *track) end(now time.Time, result Result) {
	w := t.flight
	t.flight = nil
	if result.Outcome == Landed {
		t.rejection, t.failures, t.retryAt = "", 0, time.Time{}
		if w.OfPod {
			t.retryAt = now.Add(firstRetry) // The pod's event may trail the reply.
		} else {
			t.doubt = nil
		}
		w.Errand.Report(result)
		return
	}

	t.failures++
	backOff := firstRetry << min(t.failures-1, 10)
	if result.Outcome == Stale {
		if t.failures > patientRetries {
			t.retryAt = now.Add(min(backOff, longestStaleRetry))
		}
		return
	}
	t.retryAt = now.Add(min(backOff, longestRetry))
	if result.Outcome == Unknown {
		t.doubt = w
	}
	if failed := result.Outcome == Rejected || t.failures >= patientRetries; failed && result.Err.Error() != t.rejection {
		t.rejection = result.Err.Error()
		w.Errand.Report(result)
	}
}
