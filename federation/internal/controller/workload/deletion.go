package workload

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/updater"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/ownership"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// deletionPatience is how long a member may hold a deletion up before it is recorded there instead.
const deletionPatience = 45 * time.Second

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
	if w.WorkloadSpec().Suspend && !orphan && w.WorkloadStatus().Frozen == nil {
		s.explainHeldDeletion(ctx)
		return wakeAt, nil
	}

	views := s.c.fleet.Views()
	if !s.frozen(views) {
		deferred, wakeAt := s.clearMembers(views, orphan)
		if !wakeAt.IsZero() {
			s.flushFailures(ctx)
			return wakeAt, nil
		}
		for _, name := range deferred {
			if err := s.c.deletions.AddPendingDeletion(ctx, name, w.GetUID(), orphan); err != nil {
				return wakeAt, err
			}
			s.events.succeeded(eventDeferred, name)
		}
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

// frozen is true when the copies are another host object's now, and so are not this one's to delete.
func (s *state) frozen(views []cluster.View) bool {
	if frozen := s.memory.Planned.WorkloadStatus().Frozen; frozen != nil && frozen.TookOver == s.memory.Stored.GetAnnotations()[v1.AnnotationTookOver] {
		return true
	}
	return slices.ContainsFunc(views, func(view cluster.View) bool {
		c := view.Objects.Get(s.key)
		if view.Contact != scheduler.Answering || c == nil || !c.Managed {
			return false
		}
		buried, _ := view.DeletionPending(c.HostUID)
		return !buried && !ownership.LineageOf(s.memory.Stored).Owns(c.HostUID, c.HostGeneration)
	})
}

// clearMembers returns the members for which the deletion must be recorded or, while some are being cleared, when to
// look again.
func (s *state) clearMembers(views []cluster.View, orphan bool) (deferred []string, wakeAt time.Time) {
	deadline := s.memory.Stored.GetDeletionTimestamp().Add(deletionPatience)
	if s.finalizingSince.IsZero() {
		s.finalizingSince = time.Now()
	}
	// After a restart the members get a moment to be read, however old the deletion is.
	if soonest := s.finalizingSince.Add(10 * time.Second); deadline.Before(soonest) {
		deadline = soonest
	}
	overdue, candidate := time.Now().After(deadline), kinds.Candidates(s.memory.Stored)
	for _, view := range views {
		mayHold := candidate(view.Cluster) || kinds.Share(s.memory.Planned.WorkloadStatus(), view.Name) != nil
		switch {
		case view.Reason == v1.MemberDuplicate:
		case view.Contact == scheduler.Connecting && mayHold && !overdue:
			wakeAt = util.Earliest(wakeAt, deadline)
		case view.Contact != scheduler.Answering:
			if mayHold {
				deferred = append(deferred, view.Name)
			}
		default:
			retryAt, left := s.clearMember(view, orphan, overdue || view.Cluster.Spec.Suspend)
			_, inDoubt := s.writes.Open(protocol.Slot{Member: view.Name})
			if left && !overdue && !view.Cluster.Spec.Suspend {
				wakeAt = util.Earliest(util.Earliest(wakeAt, deadline), retryAt)
			} else if left || inDoubt {
				deferred = append(deferred, view.Name)
			}
		}
	}
	return deferred, wakeAt
}

// clearMember reports whether anything of the workload's is left in the member.
func (s *state) clearMember(view cluster.View, orphan, onlyLook bool) (retryAt time.Time, left bool) {
	for _, key := range []capacity.WorkloadKey{s.key, s.subject.placeholders} {
		slot := protocol.Slot{Member: view.Name, Placeholders: key != s.key}
		underWay, _ := s.writes.Open(slot)
		left = left || underWay
		object := view.Objects.Get(key)
		if object == nil || !object.Managed || object.Deleting || !ownership.LineageOf(s.memory.Stored).Owns(object.HostUID, object.HostGeneration) {
			continue
		}
		left = true
		if onlyLook {
			continue
		}
		event := eventDelete
		if object.Placeholders {
			event = ""
		} else if orphan {
			event = eventOrphan
		}
		w := &protocol.Write{Slot: slot, Condition: protocol.Condition{From: object}, Intent: "clear"}
		retryAt = util.Earliest(retryAt, s.writes.Submit(time.Now(), s.errand(w, view, s.c.clearing(view, key, object, orphan), event)))
	}
	return retryAt, left
}

// clearing ends Shoal's hold on an object. Placeholders serve nobody, and always go.
func (c *Controller) clearing(view cluster.View, key capacity.WorkloadKey, object *protocol.Object, orphan bool) updater.Action {
	if orphan && !object.Placeholders {
		return updater.Unmark{First: func(ctx context.Context) error { return c.dependencies.Orphan(ctx, view, key.Namespace, key) }}
	}
	return updater.Delete{}
}
