package workload

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/federation/internal/member"
	"shoal.dev/shoal/federation/internal/render"
	"shoal.dev/shoal/federation/internal/updater"
	"shoal.dev/shoal/scheduler"
)

const (
	firstRetry   = 100 * time.Millisecond
	longestRetry = time.Minute
	// patientRetries is how often a write may be stale, or go unanswered, before that counts as a failure.
	patientRetries = 3
	// firstNudge lets a quota's usage catch up. The nudges end after about two minutes.
	firstNudge = 500 * time.Millisecond
	mostNudges = 8
)

// slot names one of a workload's objects in one member.
type slot struct {
	member       string
	placeholders bool
}

// track follows the writes to one object.
type track struct {
	flight *flight
	// doubt is an earlier write whose outcome is unknown.
	doubt *flight

	// rejection is the member's answer to the last write, which was of that intent.
	rejection, intent string
	failures          int
	retryAt           time.Time

	// trusted is the copy's set of Shoal's fields when it was known to be whole, at that serial.
	trusted       unique.Handle[string]
	trustedSerial int64
	autoscaler    atomic.Pointer[string]

	nudges  int
	nudgeAt time.Time
}

// flight is a write from its submission until a pass has seen its result.
type flight struct {
	updater.Write
	replicas int32
	sentAt   time.Time
	// event is the reason to record if it lands.
	event  string
	result atomic.Pointer[updater.Result]
}

func (s *state) track(name string, placeholders bool) *track {
	at := slot{name, placeholders}
	if s.writes[at] == nil {
		s.writes[at] = &track{}
	}
	return s.writes[at]
}

// submit sends a write, unless one is under way or the same has just failed. It returns when to try again.
func (s *state) submit(t *track, f *flight, intent string) (retryAt time.Time) {
	if t.flight != nil {
		return retryAt
	}
	if intent != t.intent {
		t.intent, t.failures, t.retryAt = intent, 0, time.Time{}
	}
	if f.sentAt = time.Now(); f.sentAt.Before(t.retryAt) {
		return t.retryAt
	}
	f.Done = func(result updater.Result) {
		f.result.Store(&result)
		s.c.reporter.giveWay()
		s.c.queue.Add(s.key)
	}
	t.flight = f
	s.lastWrite.Store(f.sentAt.UnixNano())
	s.c.reporter.giveWay()
	s.c.updater.Submit(&f.Write)
	return retryAt
}

// nudge asks for a write that changes nothing but the serial, while a quota that refused pods has room again. No
// event tells a ReplicaSet of that, and its own retry may be a quarter of an hour away.
func (t *track) nudge(m *scheduler.Member, now time.Time) (due bool, next time.Time) {
	if m.Room.Free == 0 || !strings.Contains(m.Copy.Refusal, "exceeded quota") {
		t.nudges, t.nudgeAt = 0, time.Time{}
		return false, next
	}
	if t.nudges == mostNudges {
		return false, next
	}
	if due = !t.nudgeAt.IsZero() && !now.Before(t.nudgeAt); due {
		t.nudges++
	}
	if due || t.nudgeAt.IsZero() {
		t.nudgeAt = now.Add(firstNudge << t.nudges)
	}
	return due, t.nudgeAt
}

// withdrawWrites takes back the writes that have not been sent, so that none is left from an older plan, and takes
// in the results of those that have ended.
func (s *state) withdrawWrites() {
	for at, t := range s.writes {
		f := t.flight
		if f == nil {
			continue
		}
		if result := f.result.Load(); result != nil {
			t.flight = nil
			s.land(at, t, f, result)
		} else if s.c.updater.Withdraw(&f.Write) {
			t.flight = nil
		}
	}
}

func (s *state) land(at slot, t *track, f *flight, result *updater.Result) {
	if result.Outcome == updater.Landed {
		t.rejection, t.failures, t.retryAt = "", 0, time.Time{}
		if _, podOnly := f.Action.(updater.DeleteStuckPod); podOnly {
			t.retryAt = time.Now().Add(firstRetry) // The pod's event may trail the reply.
		} else if t.doubt = nil; result.Object != nil {
			t.trusted, t.trustedSerial = result.Object.Fields, result.Object.Serial
		}
		s.events.succeeded(f.event, at.member)
		return
	}

	if t.failures++; result.Outcome == updater.Unknown {
		t.doubt = f
	}
	if result.Outcome != updater.Stale || t.failures > patientRetries {
		most := longestRetry
		if result.Outcome == updater.Stale {
			most = time.Second
		}
		t.retryAt = time.Now().Add(min(firstRetry<<min(t.failures-1, 10), most))
	}
	failed := result.Outcome == updater.Rejected || result.Outcome == updater.Unknown && t.failures >= patientRetries
	if failed && result.Err.Error() != t.rejection {
		t.rejection = result.Err.Error()
		s.events.failed(f.event, at.member, result.Err)
	}
}

// addOwnKnowledge tells the plan what only this process knows: its writes under way, refusals and drift.
func (s *state) addOwnKnowledge(v *survey) {
	v.Warnings = s.arrivals.Warnings
	for i := range v.Members {
		m, seen := &v.Members[i], &v.sightings[i]
		if m.Contact != scheduler.Answering {
			continue
		}
		m.Note = s.arrivals.Members[seen.Name].Note
		if t := s.writes[slot{seen.Name, true}]; t != nil && t.rejection != "" {
			m.Note = cmp.Or(m.Note, "the member refused the placeholders: "+t.rejection)
		}
		t := s.writes[slot{member: seen.Name}]
		if t == nil && seen.copy == nil {
			continue
		}
		t = s.track(seen.Name, false)
		if t.doubt != nil && t.doubt.settledBy(seen.Objects.Get(s.key)) {
			t.doubt = nil
		}
		m.Rejection = t.rejection
		if f := cmp.Or(t.doubt, t.flight); f != nil {
			m.Unsettled = &scheduler.UnsettledWrite{Replicas: f.replicas}
		} else if seen.copy != nil && seen.copy.Managed && !s.intact(t, seen) {
			m.Copy.DriftBy = s.culprit(t, seen)
		}
	}
}

// settledBy is true when the object has moved on, so that the write has either landed or never can.
func (f *flight) settledBy(now *member.Object) bool {
	if f.From == nil || now == nil {
		return f.From != now
	}
	return now.UID != f.From.UID || now.Serial != f.From.Serial || now.Managed != f.From.Managed
}

// intact is true while nobody has changed or removed a field of Shoal's, which would take it out of Shoal's set.
func (s *state) intact(t *track, seen *sighting) bool {
	c := seen.copy
	if t.trustedSerial == c.Serial && t.trusted != (unique.Handle[string]{}) {
		return t.trusted == c.Fields
	}
	if v := s.subject.catalog.variant(c.Revision, seen.Cluster); v != nil && v.err == nil && c.Intent != "" {
		expected := v.base.Copy(scheduler.Step{Revision: c.Revision, Replicas: c.Replicas, Serial: c.Serial},
			render.Marks{HostUID: s.stored.GetUID(), Fingerprint: v.fingerprint})
		if !render.Covers([]byte(c.Fields.Value()), expected) {
			return false
		}
	}
	t.trusted, t.trustedSerial = c.Fields, c.Serial
	return true
}

// culprit names who changed the copy. An autoscaler signs with its controller's name, so its own is looked up.
func (s *state) culprit(t *track, seen *sighting) string {
	if !seen.copy.Scaled {
		return cmp.Or(seen.copy.Editor, "something in the member")
	}
	if t.autoscaler.CompareAndSwap(nil, new("")) {
		go findAutoscaler(seen.Connection, s.key.Kind, s.key.Namespace, s.key.Name, &t.autoscaler)
	}
	if name := t.autoscaler.Load(); name != nil && *name != "" {
		return *name
	}
	return seen.copy.Editor
}

func findAutoscaler(c *member.Connection, kind, namespace, name string, found *atomic.Pointer[string]) {
	ctx, cancel := context.WithTimeout(c.Context(), 10*time.Second)
	defer cancel()
	if autoscalers, err := c.Kube.AutoscalingV2().HorizontalPodAutoscalers(namespace).List(ctx, metav1.ListOptions{}); err == nil {
		for i := range autoscalers.Items {
			if a := &autoscalers.Items[i]; a.Spec.ScaleTargetRef.Kind == kind && a.Spec.ScaleTargetRef.Name == name {
				found.Store(new(fmt.Sprintf("HorizontalPodAutoscaler %s", a.Name)))
			}
		}
	}
}
