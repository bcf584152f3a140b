package workload

import (
	"cmp"
	"context"
	"slices"

	"shoal.dev/shoal/federation/internal/capacity"
)

// Enqueue asks for a pass over the workload of a copy or of its placeholders, if there is such a workload.
func (c *Controller) Enqueue(key capacity.WorkloadKey) {
	if s := c.state(key); s != nil {
		s.enqueue()
	}
}

func (s *state) enqueue() { s.c.queue.Add(s.key) }

func namespaceOf(key capacity.WorkloadKey) string { return key.Namespace }

// priorityOf is the priority of the workload's pods, because workloads compete for room.
func (c *Controller) priorityOf(key capacity.WorkloadKey) int32 {
	if s := c.state(key); s != nil {
		return s.priority.Load()
	}
	return 0
}

func (c *Controller) enqueueAllOnFleetChange(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.fleetChanged:
			c.enqueueAll()
		}
	}
}

// enqueueAll sorts the workloads itself, because an idle worker takes whichever is added first.
func (c *Controller) enqueueAll() {
	type item struct {
		key      capacity.WorkloadKey
		priority int32
	}
	var all []item
	c.mu.RLock()
	for key, s := range c.states {
		if key == s.key {
			all = append(all, item{key, s.priority.Load()})
		}
	}
	c.mu.RUnlock()
	slices.SortFunc(all, func(a, b item) int { return cmp.Compare(b.priority, a.priority) })
	for _, w := range all {
		c.queue.Add(w.key)
	}
}

// signal leaves a token in a channel with room for one, unless one is there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
