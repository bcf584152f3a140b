package simulation

import (
	"slices"
	"time"

	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/scheduler"
)

// recordGracePeriod is how long a pending deletion stays recorded after its objects have gone.
const recordGracePeriod = 5 * time.Second

// isOfDeletedWorkload is true for an object that the garbage collector is to remove. The object may be nil.
func (wl *workload) isOfDeletedWorkload(member string, o *protocol.Object) (deleted, orphan bool) {
	if o == nil || !o.Managed {
		return false, false
	}
	for _, p := range wl.deletions.pending {
		if p.member == member && p.uid == o.HostUID {
			return true, p.orphan
		}
	}
	if record := wl.deletions.recordOf(o); record != nil && protocol.IsStray(o, wl.watched) {
		return true, record.Orphan
	}
	return false, false
}

// collectGarbage removes what deleted workloads of this name have left in the members that answer.
func (c *controller) collectGarbage(wl *workload) {
	if len(wl.deletions.records) == 0 {
		return
	}
	wl.removals.Collect(c.world.Now(), func(*protocol.Write, protocol.Result) {})
	for i, l := range c.links {
		cluster, empty := c.clusters[i], true
		if cluster == nil || cluster.Spec.Suspend || l.contact != scheduler.Answering {
			continue
		}
		for _, placeholders := range []bool{false, true} {
			o := l.objects.Get(key{wl.app.index, placeholders})
			if deleted, orphan := wl.isOfDeletedWorkload(cluster.Name, o); deleted {
				empty = false
				c.sendRemoval(wl, &wl.removals, c.world.members[i], o, orphan)
			}
		}
		done := slices.DeleteFunc(slices.Clone(wl.deletions.pending), func(p pendingDeletion) bool { return p.member != cluster.Name })
		if empty && len(done) > 0 {
			c.world.setTimer(&l.views[wl.app.index].forgetDeletions, recordGracePeriod, func() { c.forget(wl, done) })
		}
	}
}

func (c *controller) forget(wl *workload, done []pendingDeletion) {
	if c.dead {
		return
	}
	if c.enqueue(wl); c.world.hostFaults.down == 0 {
		wl.app.dropPending(func(p pendingDeletion) bool { return slices.Contains(done, p) })
	}
}

func (a *App) dropPending(matches func(pendingDeletion) bool) {
	a.deletions.pending = slices.DeleteFunc(slices.Clone(a.deletions.pending), matches)
	a.world.hostChanged()
}
