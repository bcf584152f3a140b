package capacity

import (
	"cmp"
	"container/list"
	"maps"
	"slices"
)

// queues holds the reservations that did not fit on the nodes in full. Their pods are pending and will take any room
// that appears, so it must not be promised to others. Reservations with the same requirements share a queue, and when
// the first of them finds no room the rest need not try.
type queues struct {
	byKey map[queueKey]*queue
	// retriedAt is the cache's roomVersion when the queues were last tried, and created counts the queues ever made.
	retriedAt, created uint64
}

type queueKey struct {
	podResources, filter string
	// owner is set where the fit depends on the owner's own pods.
	owner WorkloadKey
}

type queue struct {
	list.List
	priority int32
	number   uint64
}

func (c *Cache) keyInQueue(r *reservation) queueKey {
	key := queueKey{podResources: r.key, filter: r.filter.key}
	if r.refit || len(r.requirements.antiAffinityKeys) > 0 || c.stateOf(r.standby) != nil {
		key.owner = r.owner
	}
	return key
}

// requeue puts a reservation in its queue, or takes it out, as it now needs.
func (c *Cache) requeue(r *reservation) {
	if r.autoscaling != nil || r.placed == r.outstanding {
		c.dequeue(r)
		return
	}
	if r.queueElement != nil {
		return
	}
	r.queue = c.keyInQueue(r)
	q := c.queues.byKey[r.queue]
	if q == nil {
		c.queues.created++
		q = &queue{priority: r.priority, number: c.queues.created}
		c.queues.byKey[r.queue] = q
	}
	r.queueElement = q.PushBack(r)
}

func (c *Cache) dequeue(r *reservation) {
	if r.queueElement == nil {
		return
	}
	q := c.queues.byKey[r.queue]
	q.Remove(r.queueElement)
	r.queueElement = nil
	if q.Len() == 0 {
		delete(c.queues.byKey, r.queue)
	}
}

// inOrder returns the queues by falling priority, and then by age.
func (qs *queues) inOrder() []*queue {
	return slices.SortedFunc(maps.Values(qs.byKey), func(a, b *queue) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.number, b.number))
	})
}

// retryQueued gives room that has appeared to the queued reservations. It runs before Room and Reserve, rather than
// after each event.
func (c *Cache) retryQueued() {
	if c.queues.retriedAt == c.roomVersion {
		return
	}
	c.queues.retriedAt = c.roomVersion
	for _, q := range c.queues.inOrder() {
		for q.Len() > 0 {
			r := q.Front().Value.(*reservation)
			c.place(r)
			if r.queueElement != nil {
				break
			}
		}
	}
}
