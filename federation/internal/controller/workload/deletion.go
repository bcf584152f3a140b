package workload

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/updater"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// finalize deletes or unmarks the copies, records the deletion for the members where that cannot be done now, and
// lets the host object go.
func (s *state) finalize(ctx context.Context) (wakeAt time.Time, err error) {
	w := s.memory.Stored
	if !slices.Contains(w.GetFinalizers(), v1.Finalizer) {
		return wakeAt, nil
	}
	orphan, err := s.keepsCopies(ctx)
	if err != nil {
		return wakeAt, err
	}
	views := s.c.fleet.Views()
	in, objects := s.deletionInput(views, orphan)
	decision := scheduler.PlanDeletion(in)
	if decision.Suspended {
		s.explainHeldDeletion(ctx)
		return wakeAt, nil
	}
	s.finalizingSince, wakeAt = in.StartedAt, decision.WakeAt
	for _, step := range decision.Steps {
		view, _ := cluster.Find(views, step.Member)
		wakeAt = util.Earliest(wakeAt, s.submitDeletion(view, step, objects))
	}
	if !wakeAt.IsZero() {
		s.flushFailures(ctx)
		return wakeAt, nil
	}
	for _, name := range decision.Deferred {
		if err := s.c.deletions.AddPendingDeletion(ctx, name, w.GetUID(), orphan); err != nil {
			return wakeAt, err
		}
		s.events.succeeded(eventDeferred, name)
	}
	s.flushEvents(ctx)
	return wakeAt, s.setFinalizers(ctx, slices.DeleteFunc(slices.Clone(w.GetFinalizers()), func(f string) bool { return f == v1.Finalizer }))
}

func (s *state) flushFailures(ctx context.Context) {
	if len(s.events.failures) > 0 {
		s.flushEvents(ctx)
	}
}

func (s *state) explainHeldDeletion(ctx context.Context) {
	if !s.heldDeletion {
		s.heldDeletion = true
		s.events.others = append(s.events.others, event{eventDeleteFailed, "The workload is suspended, so its copies stay. " +
			"Set spec.suspend to false to delete them, or annotate it with " + v1.AnnotationOrphan + "=true to leave them running", true})
		s.flushEvents(ctx)
	}
}

// keepsCopies is true when the pods are to go on running.
func (s *state) keepsCopies(ctx context.Context) (bool, error) {
	w := s.memory.Stored
	if w.GetAnnotations()[v1.AnnotationOrphan] == "true" || slices.Contains(w.GetFinalizers(), metav1.FinalizerOrphanDependents) {
		s.orphaning = new(true)
	}
	if s.orphaning == nil {
		ctx, cancel := context.WithTimeout(ctx, hostTimeout)
		defer cancel()
		orphan, err := s.c.host.kindIsGoing(ctx, w)
		if err == nil && !orphan {
			orphan, err = s.c.host.wasOrphaned(ctx, w)
		}
		if err != nil {
			return false, err
		}
		s.orphaning = &orphan
	}
	return *s.orphaning, nil
}

// deletionInput also returns the objects that it saw, because a write is conditional on them.
func (s *state) deletionInput(views []cluster.View, orphan bool) (scheduler.DeletionInput, map[protocol.Slot]*protocol.Object) {
	in := scheduler.DeletionInput{Now: time.Now(), Workload: s.memory.Planned, Orphan: orphan}
	in.StartedAt = util.Earliest(s.finalizingSince, in.Now)
	objects := map[protocol.Slot]*protocol.Object{}
	for _, view := range views {
		if view.Reason == v1.MemberDuplicate {
			continue
		}
		m := scheduler.DeletionMember{Cluster: view.Cluster, Contact: view.Contact}
		_, m.OutcomeUnknown = s.writes.Open(protocol.Slot{Member: view.Name})
		for _, key := range []capacity.WorkloadKey{s.key, s.subject.placeholders} {
			slot := protocol.Slot{Member: view.Name, Placeholders: key != s.key}
			inFlight, _ := s.writes.Open(slot)
			m.WriteInFlight = m.WriteInFlight || inFlight
			if o := view.Objects.Get(key); o != nil && o.Managed {
				pending, _ := view.DeletionPending(o.HostUID)
				objects[slot] = o
				m.Objects = append(m.Objects, scheduler.ManagedObject{Placeholders: slot.Placeholders, HostUID: o.HostUID,
					HostGeneration: o.HostGeneration, Terminating: o.Deleting, OfDeletedWorkload: pending})
			}
		}
		in.Members = append(in.Members, m)
	}
	return in, objects
}

func (s *state) submitDeletion(view cluster.View, step scheduler.DeletionStep, objects map[protocol.Slot]*protocol.Object) (retryAt time.Time) {
	slot, key, event := protocol.Slot{Member: step.Member, Placeholders: step.Placeholders}, s.key, eventDelete
	if step.Placeholders {
		key, event = s.subject.placeholders, ""
	} else if step.Orphan {
		event = eventOrphan
	}
	w := &protocol.Write{Slot: slot, Condition: protocol.Condition{From: objects[slot]}, Intent: "clear"}
	return s.writes.Submit(time.Now(), s.errand(w, view, s.c.clearing(view, key, objects[slot], step.Orphan), event))
}

// clearing ends Shoal's hold on an object. Placeholders serve nobody, and always go.
func (c *Controller) clearing(view cluster.View, key capacity.WorkloadKey, object *protocol.Object, orphan bool) updater.Action {
	if orphan && !object.Placeholders {
		return updater.Unmark{First: func(ctx context.Context) error { return c.dependencies.Orphan(ctx, view, key.Namespace, key) }}
	}
	return updater.Delete{}
}
