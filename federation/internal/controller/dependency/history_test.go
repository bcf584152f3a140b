package dependency

import (
	"testing"
	"time"
)

func TestRepairsArePaced(t *testing.T) {
	var h history
	start, allowed := time.Now(), 0
	for second := range 120 {
		if h.mayRepair(start.Add(time.Duration(second) * time.Second)) {
			allowed++
		}
	}
	if allowed != 2*mostRepairs {
		t.Errorf("%d repairs in two minutes, want %d", allowed, 2*mostRepairs)
	}
}
