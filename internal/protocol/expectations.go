package protocol

import (
	"cmp"
	"time"

	"shoal.dev/shoal/scheduler"
)

// Expectations follows one workload's writes from their plan to their outcome. The zero value has none.
type Expectations struct {
	bySlot map[Slot]*expectation
}

// Collect takes in the results of the writes that have finished. It cancels those that have not started, so that none
// is left from an older plan. It calls report for each success, and for each failure that differs from the last.
func (x *Expectations) Collect(now time.Time, report func(*Write, Result)) {
	for _, e := range x.bySlot {
		w := e.inFlight
		if w == nil {
			continue
		}
		if result := w.result.Load(); result != nil {
			if e.finish(now, *result) {
				report(w, *result)
			}
		} else if w.Cancel() {
			e.inFlight = nil
		}
	}
}

// Describe tells the plan what only this process knows of a member: the writes that did not succeed, and a write that
// may still take effect. named is whatever has the workload's name there.
func (x *Expectations) Describe(m *scheduler.Member, named *Object) {
	if e := x.bySlot[Slot{Member: m.Cluster.Name, Placeholders: true}]; e != nil {
		m.Placeholders.Unwritable = e.rejection != "" || e.failure != nil
		if e.rejection != "" {
			m.Note = cmp.Or(m.Note, "the member refused the placeholders: "+e.rejection)
		} else if e.failure != nil {
			m.Note = cmp.Or(m.Note, "writing the placeholders failed, and Shoal keeps trying: "+e.failure.Message)
		}
	}
	e := x.bySlot[Slot{Member: m.Cluster.Name}]
	if e == nil {
		return
	}
	if e.unknown != nil && e.unknown.supersededBy(named) {
		e.unknown = nil
	}
	m.Rejection, m.WriteFailure = e.rejection, cmp.Or(e.failure, m.WriteFailure)
	if w := larger(e.unknown, e.inFlight); w != nil {
		m.Unsettled = &scheduler.UnsettledWrite{Replicas: w.Replicas()}
	}
}

// Submit calls send, unless a write to the same object is in flight, or one of the same intent is backing off. It
// returns when that back-off ends.
func (x *Expectations) Submit(now time.Time, w *Write, send func(*Write)) (retryAt time.Time) {
	e := x.of(w.Slot)
	if e.inFlight != nil {
		return time.Time{}
	}
	if w.Intent != e.intent {
		e.intent, e.failures, e.retryAt = w.Intent, 0, time.Time{}
	}
	if now.Before(e.retryAt) {
		return e.retryAt
	}
	e.inFlight = w
	send(w)
	return time.Time{}
}

// prune forgets what no longer bears on any write. It reports whether it dropped the error of a write that the plan
// no longer asks for.
func (x *Expectations) prune(snapshot *Snapshot) (droppedError bool) {
	for slot, e := range x.bySlot {
		if !e.planned && e.forgetErrors() {
			droppedError = true
		}
		_, joined := snapshot.Index(slot.Member)
		if e.inFlight == nil && (!joined || e.expired(snapshot.Now)) {
			delete(x.bySlot, slot)
		}
		e.planned = false
	}
	if len(x.bySlot) == 0 {
		x.bySlot = nil // There are many workloads, and most have no write to follow.
	}
	return droppedError
}

// AnyInFlight is true while any write is queued or running.
func (x *Expectations) AnyInFlight() bool {
	for _, e := range x.bySlot {
		if e.inFlight != nil {
			return true
		}
	}
	return false
}

// Pending tells whether a write to an object is in flight, and whether the outcome of an earlier one is unknown.
func (x *Expectations) Pending(slot Slot) (inFlight, outcomeUnknown bool) {
	e := x.bySlot[slot]
	return e != nil && e.inFlight != nil, e != nil && e.unknown != nil
}

func (x *Expectations) of(slot Slot) *expectation {
	if x.bySlot == nil {
		x.bySlot = map[Slot]*expectation{}
	}
	if x.bySlot[slot] == nil {
		x.bySlot[slot] = &expectation{}
	}
	return x.bySlot[slot]
}
