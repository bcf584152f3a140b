package util

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Earliest returns the earlier of two times. The zero time stands for never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Stamp rounds as storage does, so that a status that is read back equals the one written.
func Stamp(t time.Time) *metav1.Time { return &metav1.Time{Time: t.Truncate(time.Second)} }

// MicroStamp is Stamp for a field that keeps microseconds.
func MicroStamp(t time.Time) *metav1.MicroTime {
	return &metav1.MicroTime{Time: t.Truncate(time.Microsecond)}
}

// BackOff doubles base for each attempt, up to most.
func BackOff(base time.Duration, attempts int32, most time.Duration) time.Duration {
	return min(base<<min(attempts, 12), max(base, most))
}

// firstDriftPause is the wait before the second change in a row is undone.
const firstDriftPause = 5 * time.Second

// DriftPause returns how long Shoal waits before it undoes a change to its fields in a member, given how many changes
// came before in a row. The first is undone at once, and each later one after a longer pause, so that Shoal does not
// fight a controller in the member write for write.
func DriftPause(earlierChanges int32, longest time.Duration) time.Duration {
	if earlierChanges == 0 {
		return 0
	}
	return BackOff(firstDriftPause, earlierChanges-1, longest)
}
