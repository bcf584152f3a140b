package scheduler

import (
	"strings"
	"time"
)

const (
	// firstQuotaRetry lets a quota's usage catch up. The retries end after about two minutes.
	firstQuotaRetry  = 500 * time.Millisecond
	mostQuotaRetries = 8
)

// QuotaRetry is the state of the writes that make a member create pods which a quota refused earlier.
type QuotaRetry struct {
	Count int
	// At is when the next is due.
	At time.Time
}

// retryAfterQuota asks for a write that changes nothing but the serial, while a quota that refused pods has room
// again. No event tells a ReplicaSet of that, and its own retry may be a quarter of an hour away.
func (p *pacing) retryAfterQuota(m *pacedMember) (next QuotaRetry, force bool) {
	next = m.QuotaRetry
	switch {
	case m.Room.Free == 0 || !strings.Contains(m.Copy.Refusal, "exceeded quota"):
		return QuotaRetry{}, false
	case next.Count == mostQuotaRetries:
		return next, false
	}
	force = !next.At.IsZero() && p.passed(next.At)
	if force {
		next.Count++
	}
	if force || next.At.IsZero() {
		next.At = p.Now.Add(firstQuotaRetry << next.Count)
	}
	p.replanAt(next.At)
	return next, force
}
