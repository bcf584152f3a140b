package workload

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/util"
)

const (
	statusWorkers = 8
	// quietPeriod is how long no copy must have been written before statuses are written at full speed.
	quietPeriod = 100 * time.Millisecond
	// podStartWindow is how long after a write the changes of the workload's pods count as part of that write.
	podStartWindow = 10 * time.Second
	// busyInterval is the time between status writes while copies are being written without a break.
	busyInterval = 200 * time.Millisecond
	// maxStatusDelay is how long a status yields at most, because some fleets are never quiet.
	maxStatusDelay = 3 * time.Minute
	// batchPeriod is how long a status waits for further counts, or for the results of its pass's writes.
	batchPeriod = 250 * time.Millisecond
)

// statusWriter is the reconciler that stores statuses, revisions and events. They cost the host more than copies cost
// the members, so they have a lower priority, and only the newest status of a workload is ever written.
type statusWriter struct {
	c     *Controller
	queue workQueue

	// lastBusy is when yield was last called, in Unix nanoseconds.
	lastBusy atomic.Int64
	// waiting is held by the one worker that waits for a quiet period.
	waiting sync.Mutex
}

func newStatusWriter(c *Controller) *statusWriter {
	return &statusWriter{c: c, queue: workqueue.NewTypedRateLimitingQueueWithConfig(newRateLimiter(),
		workqueue.TypedRateLimitingQueueConfig[capacity.WorkloadKey]{Name: "status"})}
}

// yield slows status writes down for a quiet period, because copies are being written.
func (w *statusWriter) yield() { w.lastBusy.Store(w.c.clock.Now().UnixNano()) }

// podsChanged yields while the pods of a recent write start, because each would make another status out of date.
func (w *statusWriter) podsChanged(key capacity.WorkloadKey) {
	if s := w.c.state(key); s != nil && s.sinceLastWrite() < podStartWindow {
		w.yield()
	}
}

func (s *state) sinceLastWrite() time.Duration {
	return s.c.clock.Since(time.Unix(0, s.lastWrite.Load()))
}

// Reconcile stores what the passes over one workload have left to report.
func (w *statusWriter) Reconcile(ctx context.Context, key capacity.WorkloadKey) (reconcile.Result, error) {
	s := w.c.state(key)
	if s == nil {
		return reconcile.Result{}, nil
	}
	since, pending := s.pendingReport()
	if !pending {
		return reconcile.Result{}, nil
	}
	if w.c.clock.Since(since) < maxStatusDelay {
		w.waitForQuiet(ctx)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.canReport() {
		return reconcile.Result{}, nil
	}
	if delay := s.batchDelay(); delay > 0 {
		return reconcile.Result{RequeueAfter: delay}, nil
	}
	if err := s.storeStatus(ctx); err != nil {
		return retry(ctx, err)
	}
	s.flushEvents(ctx)
	s.unreportedSince = time.Time{}
	return reconcile.Result{}, nil
}

// waitForQuiet lets one caller through in each busyInterval at least.
func (w *statusWriter) waitForQuiet(ctx context.Context) {
	w.waiting.Lock()
	defer w.waiting.Unlock()
	for deadline := w.c.clock.Now().Add(busyInterval); ; {
		wait := util.Earliest(deadline, time.Unix(0, w.lastBusy.Load()).Add(quietPeriod)).Sub(w.c.clock.Now())
		if wait <= 0 {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-w.c.clock.After(wait):
		}
	}
}

// pendingReport tells whether there is a status, a revision or an event to store, and since when.
func (s *state) pendingReport() (since time.Time, pending bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.canReport() || s.events.empty() && s.StatusIsStored() && (s.storedRevision != "" || len(s.c.host.history(s.Stored)) > 0) {
		s.unreportedSince = time.Time{}
		return time.Time{}, false
	}
	return util.Earliest(s.unreportedSince, s.c.clock.Now()), true
}

func (s *state) canReport() bool { return s.CanStoreStatus() && s.Stored.GetDeletionTimestamp() == nil }

// batchDelay holds a status back while writes are in flight. It also limits the rate of statuses that differ in neither
// the generation nor the truth of a condition.
func (s *state) batchDelay() (delay time.Duration) {
	if s.Expectations.AnyInFlight() {
		delay = batchPeriod - s.sinceLastWrite()
	}
	planned, stored := s.Planned.WorkloadStatus(), s.Stored.WorkloadStatus()
	if planned.ObservedGeneration == stored.ObservedGeneration && slices.EqualFunc(planned.Conditions, stored.Conditions,
		func(a, b metav1.Condition) bool { return a.Status == b.Status }) {
		delay = max(delay, batchPeriod-s.c.clock.Since(s.statusStoredAt))
	}
	return delay
}

// storeStatus writes the planned status by compare-and-swap, after the revisions that it names.
func (s *state) storeStatus(ctx context.Context) error {
	status := s.Planned.WorkloadStatus()
	if err := s.storeRevisions(ctx, status); err != nil {
		if !apierrors.IsForbidden(err) {
			return err
		}
		// A quota, or a namespace that is being deleted, must not stop scaling and failover.
		s.logHostError(ctx, err)
	}
	if s.StatusIsStored() {
		return nil
	}
	version, err := s.c.host.replace(ctx, s.Stored, "/status", status, "status")
	if err != nil {
		return fmt.Errorf("storing the status: %w", err)
	}
	s.events.addStatusChanges(s.Stored.WorkloadStatus(), status)
	s.RecordHostWrite(version, status)
	s.statusStoredAt = s.c.clock.Now()
	return nil
}
