package workload

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/util"
)

const (
	reportWorkers = 8
	// calm is how long no copy must have been written before reports run at full speed.
	calm = 100 * time.Millisecond
	// aftermath is how long after a write the pods that it starts count as part of it.
	aftermath = 10 * time.Second
	// busyPace is the time between reports while copies are being written without a break.
	busyPace = 200 * time.Millisecond
	// longestLag is how long a report gives way at most, for some fleets are never calm.
	longestLag = 3 * time.Minute
	// gather is how long a report waits for further counts, or for the writes of the same pass.
	gather = 250 * time.Millisecond
)

// reporter stores statuses, revisions and events. They cost the host more than copies cost the members, so they give
// way to copies, and only the newest status of a workload is ever written.
type reporter struct {
	c     *Controller
	queue workqueue.TypedRateLimitingInterface[capacity.WorkloadKey]

	lastBusy atomic.Int64
	// turn is held while waiting for calm.
	turn sync.Mutex
}

func newReporter(c *Controller) *reporter {
	return &reporter{c: c, queue: workqueue.NewTypedRateLimitingQueueWithConfig(retries(),
		workqueue.TypedRateLimitingQueueConfig[capacity.WorkloadKey]{Name: "status"})}
}

// giveWay notes that work on copies is going on.
func (r *reporter) giveWay() { r.lastBusy.Store(time.Now().UnixNano()) }

func (r *reporter) awaitTurn(ctx context.Context) {
	r.turn.Lock()
	defer r.turn.Unlock()
	for latest := time.Now().Add(busyPace); ; {
		wait := time.Until(util.Earliest(latest, time.Unix(0, r.lastBusy.Load()).Add(calm)))
		if wait <= 0 {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func (r *reporter) run(ctx context.Context) {
	var running sync.WaitGroup
	for range reportWorkers {
		running.Go(func() {
			for key, shutdown := r.queue.Get(); !shutdown; key, shutdown = r.queue.Get() {
				r.process(ctx, key)
				r.queue.Done(key)
			}
		})
	}
	<-ctx.Done()
	r.queue.ShutDown()
	running.Wait()
}

func (r *reporter) process(ctx context.Context, key capacity.WorkloadKey) {
	s := r.c.state(key)
	if s == nil {
		return
	}
	since := s.newsSince()
	if since.IsZero() {
		return
	}
	if time.Since(since) < longestLag {
		r.awaitTurn(ctx)
	}
	switch later, err := s.report(ctx); {
	case err != nil:
		r.c.logFailure(ctx, err, key)
		r.queue.AddRateLimited(key)
	case later > 0:
		r.queue.AddAfter(key, later)
	default:
		r.queue.Forget(key)
	}
}

// newsSince returns since when there has been something to report, or zero if there is nothing.
func (s *state) newsSince() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.reportable() || s.events.empty() && s.memory.Saved() && (s.savedRevision != "" || len(s.c.host.history(s.memory.Stored)) > 0) {
		s.plannedSince = time.Time{}
		return s.plannedSince
	}
	return util.Earliest(s.plannedSince, time.Now())
}

func (s *state) reportable() bool {
	return s.memory.Storable() && s.memory.Stored.GetDeletionTimestamp() == nil
}

// report writes what there is to say, or returns how long to wait first.
func (s *state) report(ctx context.Context) (later time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.reportable() {
		return 0, nil
	}
	if s.writes.Busy() {
		later = gather - time.Since(time.Unix(0, s.lastWrite.Load()))
	}
	status, stored := s.memory.Planned.WorkloadStatus(), s.memory.Stored.WorkloadStatus()
	if status.ObservedGeneration == stored.ObservedGeneration && slices.EqualFunc(status.Conditions, stored.Conditions,
		func(a, b metav1.Condition) bool { return a.Status == b.Status }) {
		later = max(later, gather-time.Since(s.reportedAt))
	}
	if later > 0 {
		return later, nil
	}
	if err := s.store(ctx); err != nil {
		return 0, err
	}
	s.flushEvents(ctx)
	s.plannedSince = time.Time{}
	return 0, nil
}

// store writes the status by compare-and-swap, after the revisions that it names.
func (s *state) store(ctx context.Context) error {
	status := s.memory.Planned.WorkloadStatus()
	if err := s.storeRevisions(ctx, status); err != nil {
		if !apierrors.IsForbidden(err) {
			return err
		}
		// A quota, or a namespace that is being deleted, must not stop scaling and failover.
		s.c.logFailure(ctx, err, s.key)
	}
	if s.memory.Saved() {
		return nil
	}
	version, err := s.c.host.replace(ctx, s.memory.Stored, "/status", status, "status")
	if err != nil {
		return err
	}
	s.events.noteChanges(s.memory.Stored.WorkloadStatus(), status)
	s.memory.Wrote(version, status)
	s.reportedAt = time.Now()
	return nil
}
