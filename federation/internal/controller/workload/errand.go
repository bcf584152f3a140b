package workload

import (
	"time"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/updater"
	"shoal.dev/shoal/internal/protocol"
)

// errand takes a write to its member's queue, and its result back to the workload.
type errand struct {
	updater.Write
	s     *state
	order *protocol.Write
	// event is the reason to record if the write lands.
	event string
}

// errand gives a write its action, and returns it.
func (s *state) errand(w *protocol.Write, view cluster.View, action updater.Action, event string) *protocol.Write {
	e := &errand{Write: updater.Write{Member: view, Key: s.key, Condition: w.Condition, Action: action}, s: s, order: w, event: event}
	if w.Placeholders {
		e.Key = s.subject.placeholders
	}
	e.Done = func(result protocol.Result) {
		w.End(result)
		s.c.reporter.giveWay()
		s.c.queue.Add(s.key)
	}
	w.Errand = e
	return w
}

func (e *errand) Send() {
	e.s.lastWrite.Store(time.Now().UnixNano())
	e.s.c.reporter.giveWay()
	e.s.c.updater.Submit(&e.Write)
}

func (e *errand) Withdraw() bool { return e.s.c.updater.Withdraw(&e.Write) }

func (e *errand) Report(result protocol.Result) {
	if result.Outcome != protocol.Landed {
		e.s.events.failed(e.event, e.Member.Name, result.Err)
		return
	}
	e.s.events.succeeded(e.event, e.Member.Name)
	if result.Object != nil && !e.order.Placeholders && !e.order.OfPod {
		e.s.notesOn(e.Member.Name).trust(result.Object)
	}
}
