package workload

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/scheduler"
)

// copyNotes is what passes have found out about one copy.
type copyNotes struct {
	// trusted is the copy's set of Shoal's fields when it was known to be whole, at that serial.
	trusted       unique.Handle[string]
	trustedSerial int64
	autoscaler    atomic.Pointer[string]

	quotaRetry scheduler.QuotaRetry
}

func (s *state) notesOn(member string) *copyNotes {
	if s.copies == nil {
		s.copies = map[string]*copyNotes{}
	}
	if s.copies[member] == nil {
		s.copies[member] = &copyNotes{}
	}
	return s.copies[member]
}

func (n *copyNotes) trust(c *protocol.Object) { n.trusted, n.trustedSerial = c.Fields, c.Serial }

// driftBy names who has changed Shoal's fields of a copy, if anyone has. An autoscaler signs with its controller's
// name, so its own is looked up.
func (s *state) driftBy(seen *sighting) string {
	notes := s.notesOn(seen.Name)
	if s.intact(notes, seen) {
		return ""
	}
	if !seen.copy.Scaled {
		return cmp.Or(seen.copy.Editor, "something in the member")
	}
	if notes.autoscaler.CompareAndSwap(nil, new("")) {
		go findAutoscaler(seen.Connection, s.key, &notes.autoscaler)
	}
	return cmp.Or(*notes.autoscaler.Load(), seen.copy.Editor)
}

// intact is true while nobody has changed or removed a field of Shoal's, which would take it out of Shoal's set.
func (s *state) intact(notes *copyNotes, seen *sighting) bool {
	c := seen.copy
	if notes.trustedSerial == c.Serial && notes.trusted != (unique.Handle[string]{}) {
		return notes.trusted == c.Fields
	}
	if v := s.subject.catalog.variant(c.Revision, seen.Cluster); v != nil && v.err == nil && c.Intent != "" {
		expected := v.base.Copy(scheduler.Step{Revision: c.Revision, Replicas: c.Replicas, Serial: c.Serial},
			render.Marks{HostUID: s.memory.Stored.GetUID(), Fingerprint: v.fingerprint})
		if !render.Covers([]byte(c.Fields.Value()), expected) {
			return false
		}
	}
	notes.trust(c)
	return true
}

func findAutoscaler(c *cluster.Connection, target capacity.WorkloadKey, found *atomic.Pointer[string]) {
	ctx, cancel := context.WithTimeout(c.Context(), 10*time.Second)
	defer cancel()
	autoscalers, err := c.Kube.AutoscalingV2().HorizontalPodAutoscalers(target.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	for i := range autoscalers.Items {
		if a := &autoscalers.Items[i]; a.Spec.ScaleTargetRef.Kind == target.Kind && a.Spec.ScaleTargetRef.Name == target.Name {
			found.Store(new(fmt.Sprintf("HorizontalPodAutoscaler %s", a.Name)))
		}
	}
}
