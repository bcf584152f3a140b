package scheduler

import (
	"time"

	"shoal.dev/shoal/internal/util"
)

// replanDelay is how soon to plan again where no event may come to prompt it.
const replanDelay = time.Second

// timers finds the earliest future time at which a decision would change. Each phase continues from a copy of the
// previous phase's timers.
type timers struct{ now, earliest time.Time }

// passed reports whether the time has come.
func (t *timers) passed(at time.Time) bool { return !at.After(t.now) }

// replanAt asks for another plan at that time, unless it has passed.
func (t *timers) replanAt(at time.Time) {
	if !t.passed(at) {
		t.earliest = util.Earliest(t.earliest, at)
	}
}

func (t *timers) replanSoon() { t.replanAt(t.now.Add(replanDelay)) }
