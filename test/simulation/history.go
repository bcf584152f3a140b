package simulation

import (
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"shoal.dev/shoal/scheduler"
)

// History is a fleet, its workloads, and what happens to them.
type History struct {
	Seed  uint64
	setup []action
	// actions can each be left out, and the rest still make sense.
	actions []action
}

// Run plays the history with the given planner, lets the faults end, and returns the first broken promise, or nil.
func (h History) Run(plan func(scheduler.Input) scheduler.Decision, trace io.Writer) *Violation {
	broken, _ := h.RunAndCount(plan, trace)
	return broken
}

// RunAndCount is Run, and also says how many writes were checked for their effect on availability.
func (h History) RunAndCount(plan func(scheduler.Input) scheduler.Decision, trace io.Writer) (*Violation, ShrinkCounts) {
	w := New()
	w.Plan, w.Trace = plan, trace
	broken := h.RunIn(w)
	return broken, w.shrinks
}

// RunIn is Run in a new world that the caller has set up.
func (h History) RunIn(w *World) (broken *Violation) {
	defer func() {
		if cause := recover(); cause != nil {
			broken = &Violation{Promise: CarryOn, At: w.now, Detail: fmt.Sprintf("panic: %v\n%s", cause, debug.Stack())}
		}
	}()
	for _, a := range slices.Concat(h.setup, h.actions) {
		wait := time.Duration(a.After)
		if w.Run(wait); wait >= longWait && w.quietFor(wait) {
			w.checkUndelayed()
			w.checkFailuresHandled()
		}
		if w.Broken != nil {
			break
		}
		if w.Trace != nil {
			w.tracef("* %s", a)
		}
		a.run(w)
	}
	if w.Broken == nil {
		w.repairAndCheck()
	}
	if w.Trace != nil {
		for _, a := range w.apps {
			fmt.Fprint(w.Trace, a.Describe())
		}
	}
	return w.Broken
}

// quietFor is true when nothing is about to happen, and no fault began or ended in the last minutes.
func (w *World) quietFor(d time.Duration) bool {
	return w.now-w.lastChangeAt > d/2 && (len(w.events) == 0 || w.events[0].at > w.now+time.Minute)
}

// Shrink leaves out every action without which the same promise is still broken.
func (h History) Shrink(plan func(scheduler.Input) scheduler.Decision, promise Promise) History {
	for shrunk := true; shrunk; {
		shrunk = false
		for i := len(h.actions) - 1; i >= 0; i-- {
			shorter := h
			shorter.actions = slices.Delete(slices.Clone(h.actions), i, i+1)
			if i < len(shorter.actions) {
				shorter.actions[i].After += h.actions[i].After
			}
			if broken := shorter.Run(plan, nil); broken != nil && broken.Promise == promise {
				h, shrunk = shorter, true
			}
		}
	}
	return h
}

// Explain shrinks a history that breaks a promise, and tells what happens in the result.
func (h History) Explain(plan func(scheduler.Input) scheduler.Decision, promise Promise) string {
	shrunk := h.Shrink(plan, promise)
	var trace strings.Builder
	broken := shrunk.Run(plan, &trace)
	lines := strings.SplitAfter(trace.String(), "\n")
	if most := 120; len(lines) > most {
		lines = slices.Concat(lines[:most-30], []string{"…\n"}, lines[len(lines)-30:])
	}
	return fmt.Sprintf("seed %d, shrunk from %d actions to %d: %v\n%s", h.Seed, len(h.actions), len(shrunk.actions), broken,
		strings.Join(lines, ""))
}
