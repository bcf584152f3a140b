package workload

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// watchKind returns once onHostEvent has seen the first list. It filters no event. Even that of Shoal's own write leads
// to a pass, because a workload is stable only once a plan from its stored status has left that status unchanged.
func (c *Controller) watchKind(ctx context.Context, informers cache.Informers, kind *kinds.Kind) error {
	informer, err := informers.GetInformer(ctx, kind.New())
	if err != nil {
		return err
	}
	handler, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { c.onHostEvent(object.(v1.Workload), false) },
		UpdateFunc: func(_, object any) { c.onHostEvent(object.(v1.Workload), false) },
		DeleteFunc: c.onHostDeletion,
	})
	if err == nil && !toolscache.WaitFor(ctx, "", handler.HasSyncedChecker()) {
		return ctx.Err()
	}
	return err
}

func (c *Controller) onHostDeletion(object any) {
	if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		// A new list lacks the workload. That is no proof of a deletion, because the host may have been restored.
		c.onHostEvent(missed.Obj.(v1.Workload), true)
		return
	}
	c.records.addIfRaced(object.(v1.Workload))
	c.onHostEvent(object.(v1.Workload), true)
}

func (c *Controller) onHostEvent(w v1.Workload, deleted bool) {
	s, before := c.recordHostEvent(w, deleted)
	s.enqueue()
	if deleted || isFinalized(w) || before == nil || before.GetUID() != w.GetUID() {
		c.garbageCollector.checkWorkload(w)
	}
}

// recordHostEvent returns the workload's state, and the object of its previous event.
func (c *Controller) recordHostEvent(w v1.Workload, deleted bool) (s *state, before v1.Workload) {
	key := KeyOf(w)
	c.mu.Lock()
	defer c.mu.Unlock()
	if s = c.states[key]; s == nil || s.key != key {
		s = c.newState(key, placeholdersKeyOf(w))
	}
	before, _ = s.lastEvent.get()
	s.lastEvent.set(w, deleted)
	c.applications.index(s, before, w, deleted)
	return s, before
}

// workloadOf returns the host's workload whose copy or placeholders have this key, or nil.
func (c *Controller) workloadOf(key capacity.WorkloadKey) v1.Workload {
	if s := c.state(key); s != nil {
		if w, deleted := s.lastEvent.get(); !deleted && !isFinalized(w) {
			return w
		}
	}
	return nil
}

// isFinalized is true for a deleted workload that only the finalizers of others keep on the host.
func isFinalized(w v1.Workload) bool {
	return w.GetDeletionTimestamp() != nil && !slices.Contains(w.GetFinalizers(), v1.Finalizer)
}

// hostEvent is the newest event of one host object. It has a lock of its own, so that the watch never waits for a pass.
type hostEvent struct {
	mu       sync.Mutex
	workload v1.Workload
	deleted  bool
	// restored is set when the host's resource versions fall, as they do when its storage is restored.
	restored bool
}

func (e *hostEvent) set(w v1.Workload, deleted bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.workload != nil {
		order, _ := resourceversion.CompareResourceVersion(w.GetResourceVersion(), e.workload.GetResourceVersion())
		e.restored = e.restored || order < 0
	}
	e.workload, e.deleted = w, deleted
}

func (e *hostEvent) get() (w v1.Workload, deleted bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.workload, e.deleted
}

// takeRestored is true once after each restore.
func (e *hostEvent) takeRestored() (restored bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	restored, e.restored = e.restored, false
	return restored
}
