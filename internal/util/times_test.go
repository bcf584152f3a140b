package util

import (
	"testing"
	"time"
)

func TestDriftPause(t *testing.T) {
	for earlier, want := range map[int32]time.Duration{
		0: 0, 1: 5 * time.Second, 2: 10 * time.Second, 4: 40 * time.Second, 5: time.Minute, 1000: time.Minute,
	} {
		if got := DriftPause(earlier, time.Minute); got != want {
			t.Errorf("after %d changes the pause is %s, want %s", earlier, got, want)
		}
	}
}
