package workload

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/util"
	"shoal.dev/shoal/scheduler"
)

// recordGracePeriod is how long a pending deletion stays recorded after its copies have gone, because a delayed
// creation may still arrive.
const recordGracePeriod = 5 * time.Second

// garbageCollector carries out the pending deletions that were recorded while a member could not be reached.
type garbageCollector struct {
	c *Controller
	// queue holds the names of members.
	queue workqueue.TypedRateLimitingInterface[string]

	mu sync.Mutex
	// emptySince holds, by member, when each pending deletion was first found to have no copy.
	emptySince map[string]map[types.UID]time.Time
}

func newGarbageCollector(c *Controller) *garbageCollector {
	return &garbageCollector{c: c, emptySince: map[string]map[types.UID]time.Time{},
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, time.Minute))}
}

func (g *garbageCollector) objectChanged(member string, object *protocol.Object) {
	if view, known := g.c.fleet.View(member); known && object.Managed {
		if pending, _ := view.DeletionPending(object.HostUID); pending {
			g.queue.Add(member)
		}
	}
}

// run gives each member a goroutine, so that a slow member delays no other.
func (g *garbageCollector) run(ctx context.Context) {
	defer context.AfterFunc(ctx, g.queue.ShutDown)()
	var running sync.WaitGroup
	defer running.Wait()
	for member, shutdown := g.queue.Get(); !shutdown; member, shutdown = g.queue.Get() {
		running.Go(func() {
			defer g.queue.Done(member)
			if g.collect(ctx, member) {
				g.queue.Forget(member)
			} else {
				g.queue.AddRateLimited(member)
			}
		})
	}
}

// collect returns false if it is to be tried again.
func (g *garbageCollector) collect(ctx context.Context, member string) (ok bool) {
	g.mu.Lock()
	before := g.emptySince[member]
	delete(g.emptySince, member)
	g.mu.Unlock()

	view, known := g.c.fleet.View(member)
	if !known || view.Contact != scheduler.Answering || view.Cluster.Spec.Suspend {
		return true
	}
	records := slices.Concat(view.Cluster.Status.PendingDeletions, view.Cluster.Status.PendingOrphans)
	if len(records) == 0 {
		return true
	}
	if !g.removeLeftovers(view) {
		return false
	}

	now, since := g.c.clock.Now(), make(map[types.UID]time.Time, len(records))
	for _, uid := range records {
		since[uid] = util.Earliest(before[uid], now)
	}
	g.mu.Lock()
	g.emptySince[member] = since
	g.mu.Unlock()
	g.queue.AddAfter(member, recordGracePeriod)
	expired := func(uid types.UID) bool {
		at, found := since[uid]
		return found && g.c.clock.Since(at) >= recordGracePeriod
	}
	return !slices.ContainsFunc(records, expired) || g.c.deletions.RemovePendingDeletions(ctx, member, expired) == nil
}

// removeLeftovers deletes or orphans the objects of deleted workloads, and waits for the results.
func (g *garbageCollector) removeLeftovers(view cluster.View) (ok bool) {
	orphans := map[string]bool{}
	for _, uid := range view.Cluster.Status.PendingDeletions {
		orphans[string(uid)] = false
	}
	for _, uid := range view.Cluster.Status.PendingOrphans {
		orphans[string(uid)] = true
	}
	leftovers := view.Objects.Select(func(_ capacity.WorkloadKey, object *protocol.Object) bool {
		_, pending := orphans[object.HostUID]
		return pending && object.Managed && !object.Deleting
	})
	results := make(chan protocol.Result, len(leftovers))
	for key, object := range leftovers {
		slot := protocol.Slot{Member: view.Name, Placeholders: object.Placeholders}
		g.c.updater.Enqueue(deletionWrite(slot, object, orphans[object.HostUID]), view, key, func(result protocol.Result) {
			g.c.Enqueue(key)
			results <- result
		})
	}
	ok = true
	for range leftovers {
		result := <-results
		ok = ok && result.Outcome == protocol.Succeeded
		if result.Outcome == protocol.Rejected {
			g.c.log.Error(result.Err, "Could not remove the copy of a deleted workload", "member", view.Name)
		}
	}
	return ok
}
