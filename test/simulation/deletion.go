package simulation

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// recreateAttempts is for how many seconds a user waits for a deletion to end.
const recreateAttempts = 90

// deletions is what the host knows of the deleted workloads of one name. A backup has it too, and a rebuilt host does
// not. Its slices are never changed in place.
type deletions struct {
	// requested is what users asked for. Only the checks read it.
	requested []requestedDeletion
	records   []*protocol.DeletionRecord
	// pending stands for the lists in the MemberClusters' status.
	pending []pendingDeletion
}

type requestedDeletion struct {
	uid    string
	orphan bool
}

type pendingDeletion struct {
	requestedDeletion
	member string
}

// recordOf returns nil if no record covers the object.
func (d deletions) recordOf(o *protocol.Object) *protocol.DeletionRecord {
	if i := slices.IndexFunc(d.records, func(r *protocol.DeletionRecord) bool { return r.Covers(o) }); i >= 0 {
		return d.records[i]
	}
	return nil
}

func (d deletions) requestFor(uid string) (request requestedDeletion, found bool) {
	if i := slices.IndexFunc(d.requested, func(r requestedDeletion) bool { return r.uid == uid }); i >= 0 {
		return d.requested[i], true
	}
	return request, false
}

// live is true while the host has the workload, and it is not being deleted.
func (a *App) live() bool { return !a.stored.absent && a.stored.object.GetDeletionTimestamp() == nil }

// Exists is true until the workload's finalizer has been removed.
func (a *App) Exists() bool { return !a.stored.absent }

// Delete deletes the workload. With orphan, its copies are to keep running.
func (a *App) Delete(orphan bool) {
	if !a.live() {
		return
	}
	if orphan {
		a.Annotate(v1.AnnotationOrphan, "true")
	}
	a.deletions.requested = append(slices.Clip(a.deletions.requested), requestedDeletion{string(a.stored.object.GetUID()), orphan})
	a.recordLoss()
	a.Edit(func(w v1.Workload) { w.SetDeletionTimestamp(new(metav1.NewTime(a.world.Now()))) })
}

// Recreate applies the last manifest again, as a new workload. It does nothing while the old one exists.
func (a *App) Recreate() {
	if a.Exists() {
		return
	}
	object, adopt := clone(a.stored.object), adopts(a.stored.object)
	object.SetDeletionTimestamp(nil)
	if object.SetAnnotations(nil); adopt {
		object.SetAnnotations(map[string]string{v1.AnnotationAdopt: "true"})
	}
	a.stored.incarnation = a.world.nextID()
	a.recordLoss()
	a.create(object)
}

func (d *deleteWorkload) run(a *App) {
	a.Delete(d.Orphan)
	if d.RecreateAfter > 0 {
		a.world.after(time.Duration(d.RecreateAfter), func() { a.recreateWhenGone(recreateAttempts) })
	}
}

// recreateWhenGone leaves copies that the host does not know to the operator, who adopts them once all can be read.
func (a *App) recreateWhenGone(attempts int) {
	switch {
	case a.live() || attempts == 0:
	case a.Exists():
		a.world.after(time.Second, func() { a.recreateWhenGone(attempts - 1) })
	case !a.hasUnknownCopy():
		a.Recreate()
	}
}

func (a *App) hasCopy(matches func(*native) bool) bool {
	return slices.ContainsFunc(a.world.members, func(m *Member) bool {
		c := m.locals[a.index].copy
		return c != nil && c.hostUID != "" && matches(c)
	})
}

// hasUnknownCopy is for a workload that the host lacks. It is true if the host has no record of having deleted a copy.
func (a *App) hasUnknownCopy() bool {
	return a.hasCopy(func(c *native) bool { return a.deletions.recordOf(c.stored) == nil })
}

// hasStrayCopy is true while a copy of a deleted workload has yet to be removed.
func (a *App) hasStrayCopy() bool {
	return a.hasCopy(func(c *native) bool { return a.deletions.recordOf(c.stored) != nil })
}

// removeObject carries out a write for a deleted workload.
func (r *request) removeObject() (result *protocol.Object) {
	l, n := r.local, *r.local.slot(r.write.Placeholders)
	r.checkDeletionRequested(n)
	l.member.world.trackLosses(func() {
		switch {
		case r.write.Placeholders:
			l.drop(true)
		case r.write.Operation == protocol.Delete:
			l.remove()
		default:
			n.hostUID, n.hostGeneration, n.serial, n.intent, n.driftBy = "", 0, 0, "", ""
			for i := range l.pods {
				l.pods[i].foreign = true
			}
			l.update(n)
			result = n.stored
		}
	})
	return result
}

// checkDeletionRequested also shows that a rebuilt or restored host deletes nothing that it merely lacks.
func (r *request) checkDeletionRequested(n *native) {
	a := r.local.app
	switch request, found := a.deletions.requestFor(n.hostUID); {
	case !found:
		a.world.violate(OnlyOurs, "%s in %s was removed, though this host did not delete its workload", a.stored.object.GetName(), r.write.Member)
	case (r.write.Operation == protocol.Orphan) != (request.orphan && !r.write.Placeholders):
		a.world.violate(OnlyOurs, "%s in %s was not treated as its deletion asked, with orphan %t",
			a.stored.object.GetName(), r.write.Member, request.orphan)
	}
}

// checkNothingLeft is for a repaired fleet. A host that was replaced may leave copies that are newer than its workload.
func (a *App) checkNothingLeft() {
	w, name := a.world, a.stored.object.GetName()
	if a.Exists() && !a.live() || len(a.deletions.pending) > 0 {
		w.violate(NoStrays, "the deletion of %s does not end", name)
	}
	for _, m := range w.members {
		l := m.locals[a.index]
		for _, n := range []*native{l.copy, l.standby} {
			if n == nil {
				continue
			}
			if _, deleted := a.deletions.requestFor(n.hostUID); deleted && (!w.replaced || a.deletions.recordOf(n.stored) != nil) {
				w.violate(NoStrays, "%s still has an object of the deleted %s", m.object.Name, name)
			}
		}
		if l.copy == nil && len(l.pods) > 0 {
			w.violate(NoStrays, "%s still has pods of the deleted %s", m.object.Name, name)
		}
	}
}
