package workload

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"shoal.dev/shoal/federation/internal/capacity"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// hostEventHandler filters nothing. Even the event of Shoal's own write leads to a pass, because a workload is stable
// only once a plan from its stored status has left that status unchanged.
func (c *Controller) hostEventHandler() handler.TypedEventHandler[v1.Workload, capacity.WorkloadKey] {
	return handler.TypedFuncs[v1.Workload, capacity.WorkloadKey]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[v1.Workload], _ workQueue) {
			c.onHostEvent(e.Object, false)
		},
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[v1.Workload], _ workQueue) {
			c.onHostEvent(e.ObjectNew, false)
		},
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[v1.Workload], _ workQueue) {
			c.onHostEvent(e.Object, true)
		},
	}
}

func (c *Controller) onHostEvent(w v1.Workload, deleted bool) {
	key := KeyOf(w)
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.states[key]
	if s == nil || s.key != key {
		s = &state{c: c, key: key}
		c.states[key] = s
		if placeholders := placeholdersKeyOf(w); c.states[placeholders] == nil {
			c.states[placeholders] = s
		}
	}
	s.lastEvent.set(w, deleted)
	s.enqueue()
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
