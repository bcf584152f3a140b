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
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// copyState is what passes have found out about one copy.
type copyState struct {
	// intactFields is the copy's set of Shoal's fields at intactSerial, when it was known to be complete.
	intactFields unique.Handle[string]
	intactSerial int64
	// autoscaler names the autoscaler that targets the copy. It is nil before the lookup, and empty until that finds one.
	autoscaler atomic.Pointer[string]

	quotaRetry scheduler.QuotaRetry
}

func (s *state) copyIn(member string) *copyState {
	if s.copies == nil {
		s.copies = map[string]*copyState{}
	}
	if s.copies[member] == nil {
		s.copies[member] = &copyState{}
	}
	return s.copies[member]
}

func (s *copyState) markIntact(c *protocol.Object) {
	s.intactFields, s.intactSerial = c.Fields, c.Serial
}

// DriftBy looks an autoscaler's own name up, because its field manager is that of its controller.
func (p *pass) DriftBy(member int) string {
	view, c := &p.snapshot.observed[member].View, p.snapshot.Objects[member].Copy
	known := p.copyIn(view.Name)
	if p.isIntact(known, view.Cluster, c) {
		return ""
	}
	if !c.Scaled {
		return cmp.Or(c.Editor, "something in the member")
	}
	if known.autoscaler.CompareAndSwap(nil, new("")) {
		go findAutoscaler(view.Connection, p.key, &known.autoscaler)
	}
	return cmp.Or(*known.autoscaler.Load(), c.Editor)
}

// isIntact is true while nobody has changed or removed a field of Shoal's, which would take it out of Shoal's set.
func (s *state) isIntact(known *copyState, member *v1.MemberCluster, c *protocol.Object) bool {
	if known.intactSerial == c.Serial && known.intactFields != (unique.Handle[string]{}) {
		return known.intactFields == c.Fields
	}
	if r := s.scope.revisions.render(c.Revision, member); r.usable() && c.Intent != "" {
		expected := r.base.Copy(scheduler.Step{Revision: c.Revision, Replicas: c.Replicas, Serial: c.Serial},
			render.Marks{HostUID: s.Stored.GetUID(), Fingerprint: r.fingerprint})
		if expected.LeaveRestart(); !render.Covers([]byte(c.Fields.Value()), expected) {
			return false
		}
	}
	known.markIntact(c)
	return true
}

// restartedInMember is true if someone has restarted the copy in its member, and the write brings no new restart.
func (s *state) restartedInMember(w *protocol.Write, member *v1.MemberCluster) bool {
	if w.Operation != protocol.Update || w.Placeholders || w.From.OwnsRestart {
		return false
	}
	before, after := s.scope.revisions.render(w.From.Revision, member), s.scope.revisions.render(w.Step.Revision, member)
	return before.usable() &&
		before.base.Template().Annotations[render.KubectlRestartedAt] == after.base.Template().Annotations[render.KubectlRestartedAt]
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
