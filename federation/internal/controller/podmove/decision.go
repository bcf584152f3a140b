package podmove

import (
	"time"

	"shoal.dev/shoal/federation/internal/controller/migration/move"
)

// decision is what a phase wants done. The writes are sent in order, and the result is recorded only after them. A
// crash in between sends them again.
type decision struct {
	writes []write
	move.Result
	// watch is what ends a wait, besides a change to the move's pods.
	watch watchTarget
}

func send(writes ...write) *decision { return &decision{writes: writes} }

func complete(step, format string, args ...any) *decision {
	return &decision{Result: move.Complete(step, format, args...)}
}

func waitFor(format string, args ...any) *decision {
	return &decision{Result: move.WaitFor(format, args...)}
}

func fail(reason, format string, args ...any) *decision {
	return &decision{Result: move.Fail(reason, format, args...)}
}

func end(outcome move.Outcome, format string, args ...any) *decision {
	return &decision{Result: move.End(outcome, format, args...)}
}

// after adds the writes that must succeed before the result is recorded.
func (d *decision) after(writes ...write) *decision {
	d.writes = append(d.writes, writes...)
	return d
}

func (d *decision) watching(target watchTarget) *decision {
	d.watch = target
	return d
}

func (d *decision) requeueWithin(limit time.Duration) *decision {
	d.Result = d.RequeueWithin(limit)
	return d
}
