package simulation

import (
	"slices"
	"strconv"

	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// finalize is the controller's pass over a workload that is being deleted.
func (c *controller) finalize(wl *workload) {
	now := c.world.Now()
	in := scheduler.DeletionInput{Now: now, Workload: wl.Planned, Orphan: wl.Stored.GetAnnotations()[v1.AnnotationOrphan] == "true",
		StartedAt: util.Earliest(wl.deletionStartedAt, now), Members: c.deletionMembers(wl)}
	decision := c.world.PlanDeletion(in)
	if decision.Suspended {
		return
	}
	wl.deletionStartedAt = in.StartedAt
	for _, step := range decision.Steps {
		m := c.world.member(step.Member)
		c.sendRemoval(wl, &wl.Expectations, m, c.links[m.index].objects.Get(key{wl.app.index, step.Placeholders}), step.Orphan)
	}
	if c.enqueueAt(wl, decision.WakeAt); decision.WakeAt.IsZero() {
		c.removeFinalizer(wl, decision, in.Orphan)
	}
}

func (c *controller) deletionMembers(wl *workload) (members []scheduler.DeletionMember) {
	for i, l := range c.links {
		if c.clusters[i] == nil {
			continue
		}
		m := scheduler.DeletionMember{Cluster: c.clusters[i], Contact: l.contact}
		_, m.OutcomeUnknown = wl.Expectations.Pending(protocol.Slot{Member: m.Cluster.Name})
		for _, placeholders := range []bool{false, true} {
			inFlight, _ := wl.Expectations.Pending(protocol.Slot{Member: m.Cluster.Name, Placeholders: placeholders})
			m.WriteInFlight = m.WriteInFlight || inFlight
			if o := l.objects.Get(key{wl.app.index, placeholders}); o != nil && o.Managed {
				deleted, _ := wl.isOfDeletedWorkload(m.Cluster.Name, o)
				m.Objects = append(m.Objects, scheduler.ManagedObject{Placeholders: placeholders, HostUID: o.HostUID,
					HostGeneration: o.HostGeneration, OfDeletedWorkload: deleted})
			}
		}
		members = append(members, m)
	}
	return members
}

// removeFinalizer records the deletion, and lets the workload go.
func (c *controller) removeFinalizer(wl *workload, decision scheduler.DeletionDecision, orphan bool) {
	w, a := c.world, wl.app
	if w.hostFaults.down > 0 {
		c.enqueueAt(wl, w.Now().Add(hostRetry))
		return
	}
	w.HostWrites++
	if strconv.Itoa(a.stored.version) != wl.Stored.GetResourceVersion() {
		return
	}
	w.tracef("%s is gone: %+v", wl.Stored.GetName(), decision)
	for _, member := range decision.Deferred {
		a.deletions.pending = append(slices.Clip(a.deletions.pending), pendingDeletion{requestedDeletion{string(wl.Stored.GetUID()), orphan}, member})
	}
	if !decision.LeavesCopies {
		a.deletions.records = append(slices.Clip(a.deletions.records), protocol.NewDeletionRecord(wl.Stored, orphan))
	}
	a.stored.absent, a.stored.status = true, &v1.WorkloadStatus{}
	a.changed()
}

func (c *controller) sendRemoval(wl *workload, expectations *protocol.Expectations, m *Member, from *protocol.Object, orphan bool) {
	c.enqueueAt(wl, expectations.Submit(c.world.Now(), protocol.DeletionWrite(m.object.Name, from, orphan), func(write *protocol.Write) {
		r := &request{write: write, sender: c, workload: wl, local: m.locals[wl.app.index], removal: true,
			step: scheduler.Step{Member: write.Member}, object: wl.app.stored.object}
		r.enqueue()
	}))
}
