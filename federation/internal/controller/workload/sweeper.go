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
	"shoal.dev/shoal/federation/internal/updater"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/util"
	"shoal.dev/shoal/scheduler"
)

// graveGrace is how long a record outlives its copies, for a creation that was held up may still arrive.
const graveGrace = 5 * time.Second

// sweeper carries out the deletions that were recorded while a member could not be reached.
type sweeper struct {
	c     *Controller
	queue workqueue.TypedRateLimitingInterface[string]

	mu sync.Mutex
	// emptySince holds, by member, when each record was first found to have no copy.
	emptySince map[string]map[types.UID]time.Time
}

func newSweeper(c *Controller) *sweeper {
	return &sweeper{c: c, emptySince: map[string]map[types.UID]time.Time{},
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, time.Minute))}
}

func (s *sweeper) notice(name string, object *protocol.Object) {
	if view, known := s.c.fleet.View(name); known && object.Managed {
		if buried, _ := view.DeletionPending(object.HostUID); buried {
			s.queue.Add(name)
		}
	}
}

// run gives each member's sweep a goroutine, so that a slow member delays no other.
func (s *sweeper) run(ctx context.Context) {
	defer context.AfterFunc(ctx, s.queue.ShutDown)()
	var running sync.WaitGroup
	defer running.Wait()
	for name, shutdown := s.queue.Get(); !shutdown; name, shutdown = s.queue.Get() {
		running.Go(func() {
			defer s.queue.Done(name)
			if s.sweep(ctx, name) {
				s.queue.Forget(name)
			} else {
				s.queue.AddRateLimited(name)
			}
		})
	}
}

// sweep reports whether all went well.
func (s *sweeper) sweep(ctx context.Context, name string) bool {
	s.mu.Lock()
	before := s.emptySince[name]
	delete(s.emptySince, name)
	s.mu.Unlock()

	view, known := s.c.fleet.View(name)
	if !known || view.Contact != scheduler.Answering || view.Cluster.Spec.Suspend {
		return true
	}
	records := slices.Concat(view.Cluster.Status.PendingDeletions, view.Cluster.Status.PendingOrphans)
	if len(records) == 0 {
		return true
	}
	if !s.clear(view) {
		return false
	}

	since, ripe := make(map[types.UID]time.Time, len(records)), false
	for _, uid := range records {
		since[uid] = util.Earliest(before[uid], time.Now())
		ripe = ripe || time.Since(since[uid]) >= graveGrace
	}
	s.mu.Lock()
	s.emptySince[name] = since
	s.mu.Unlock()
	s.queue.AddAfter(name, graveGrace)
	return !ripe || s.c.deletions.RemovePendingDeletions(ctx, name, func(uid types.UID) bool {
		at, seen := since[uid]
		return seen && time.Since(at) >= graveGrace
	}) == nil
}

func (s *sweeper) clear(view cluster.View) (cleared bool) {
	orphans := map[string]bool{}
	for _, uid := range view.Cluster.Status.PendingDeletions {
		orphans[string(uid)] = false
	}
	for _, uid := range view.Cluster.Status.PendingOrphans {
		orphans[string(uid)] = true
	}
	leftovers := view.Objects.Select(func(_ capacity.WorkloadKey, object *protocol.Object) bool {
		_, buried := orphans[object.HostUID]
		return buried && object.Managed && !object.Deleting
	})
	results := make(chan protocol.Result, len(leftovers))
	for key, object := range leftovers {
		write := updater.Write{Member: view, Key: key, Condition: protocol.Condition{From: object},
			Action: s.c.clearing(view, key, object, orphans[object.HostUID])}
		write.Done = func(result protocol.Result) {
			s.c.Wake(key)
			results <- result
		}
		s.c.updater.Submit(&write)
	}
	cleared = true
	for range leftovers {
		result := <-results
		cleared = cleared && result.Outcome == protocol.Landed
		if result.Outcome == protocol.Rejected {
			s.c.log.Error(result.Err, "Could not clear away the copy of a deleted workload", "member", view.Name)
		}
	}
	return cleared
}
