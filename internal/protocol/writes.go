package protocol

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"shoal.dev/shoal/internal/util"
	"shoal.dev/shoal/scheduler"
)

// Slot names one of a workload's objects in one member.
type Slot struct {
	Member       string
	Placeholders bool
}

// Write is one change that a plan calls for.
type Write struct {
	Slot
	Condition
	// Intent tells what the write is to achieve. After a failure, only a write of the same intent is held back.
	Intent string
	// Replicas is the object's count if the write lands.
	Replicas int32
	// AfterStatus writes wait until the status is stored.
	AfterStatus bool
	// OfPod is true when the write deletes one of the object's pods, and leaves the object as it is.
	OfPod  bool
	Errand Errand

	result atomic.Pointer[Result]
}

// Errand carries a write out.
type Errand interface {
	// Send returns at once. Unless the write is withdrawn, it later calls End, with the member's cache up to date,
	// and then asks for another pass.
	Send()
	// Withdraw takes the write back, and reports whether that was in time.
	Withdraw() bool
	// Report tells of a write that has landed, or has failed in a way not yet told.
	Report(Result)
}

// End records how the write has ended. It may be called from any goroutine.
func (w *Write) End(result Result) { w.result.Store(&result) }

// Writes follows one workload's writes from their plan to their outcome. The zero value has none.
type Writes struct {
	tracks map[Slot]*track
}

// Collect begins a pass. It takes back the writes that have not been sent, so that none is left from an older plan,
// and takes in the results of those that have ended.
func (ws *Writes) Collect(now time.Time) {
	for _, t := range ws.tracks {
		w := t.flight
		if w == nil {
			continue
		}
		if result := w.result.Load(); result != nil {
			t.end(now, *result)
		} else if w.Errand.Withdraw() {
			t.flight = nil
		}
	}
}

// Inform tells the plan what only this process knows of a member that answers: its refusals, and a write that may yet
// land. The object is whatever has the copy's name there.
func (ws *Writes) Inform(m *scheduler.Member, object *Object) {
	if t := ws.tracks[Slot{m.Cluster.Name, true}]; t != nil && t.rejection != "" {
		m.Note = cmp.Or(m.Note, "the member refused the placeholders: "+t.rejection)
	}
	t := ws.tracks[Slot{Member: m.Cluster.Name}]
	if t == nil {
		return
	}
	if t.doubt != nil && t.doubt.passedBy(object) {
		t.doubt = nil
	}
	m.Rejection = t.rejection
	if w := larger(t.doubt, t.flight); w != nil {
		m.Unsettled = &scheduler.UnsettledWrite{Replicas: w.Replicas}
	}
}

// Dispatch ends a pass. It sends the writes that the plan calls for: at once where that is safe, else once record has
// stored the status. It returns when to plan again if nothing else asks for that.
func (ws *Writes) Dispatch(now time.Time, members []scheduler.Member, writes []*Write, record func() (stored bool)) (again time.Time) {
	var afterStatus []*Write
	for _, w := range writes {
		t := ws.track(w.Slot)
		t.wanted = true
		if !w.AfterStatus {
			again = util.Earliest(again, ws.Submit(now, w))
		} else if t.flight == nil {
			afterStatus = append(afterStatus, w)
		}
	}
	for slot, t := range ws.tracks {
		if !t.wanted && t.rejection != "" {
			t.rejection, again = "", now // Only a plan without it sets a time to try the member again.
		}
		_, joined := slices.BinarySearchFunc(members, slot.Member, func(m scheduler.Member, name string) int {
			return strings.Compare(m.Cluster.Name, name)
		})
		if t.flight == nil && (!joined || t.idle(now)) {
			delete(ws.tracks, slot)
		}
		t.wanted = false
	}
	if len(ws.tracks) == 0 {
		ws.tracks = nil // Most workloads are at rest, and there are many.
	}

	if len(afterStatus) > 0 && record() {
		for _, w := range afterStatus {
			again = util.Earliest(again, ws.Submit(now, w))
		}
	}
	return again
}

// Submit sends a write, unless one to the same object is under way, or the same has just failed. It returns when to
// try again.
func (ws *Writes) Submit(now time.Time, w *Write) (retryAt time.Time) {
	t := ws.track(w.Slot)
	if t.flight != nil {
		return time.Time{}
	}
	if w.Intent != t.intent {
		t.intent, t.failures, t.retryAt = w.Intent, 0, time.Time{}
	}
	if now.Before(t.retryAt) {
		return t.retryAt
	}
	t.flight = w
	w.Errand.Send()
	return time.Time{}
}

// Busy is true while any write is under way.
func (ws *Writes) Busy() bool {
	for _, t := range ws.tracks {
		if t.flight != nil {
			return true
		}
	}
	return false
}

// Open tells whether a write to an object is under way, and whether the outcome of an earlier one is unknown.
func (ws *Writes) Open(slot Slot) (underWay, inDoubt bool) {
	t := ws.tracks[slot]
	return t != nil && t.flight != nil, t != nil && t.doubt != nil
}

func (ws *Writes) track(slot Slot) *track {
	if ws.tracks == nil {
		ws.tracks = map[Slot]*track{}
	}
	if ws.tracks[slot] == nil {
		ws.tracks[slot] = &track{}
	}
	return ws.tracks[slot]
}
