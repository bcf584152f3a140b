package capacity

import (
	"cmp"
	"container/list"
	"maps"
	"slices"
)

// queues holds the reservations that did not fit on the nodes in full. Their pods are pending and will take any room
// that appears, so it must not be promised to others. Reservations that fit alike share a queue, and when the first
// of them finds no room the rest need not try.
type queues struct {
	byKey map[queueKey]*queue
	// served is the ledger's growth when they were last tried, and opened counts the queues ever made.
	served, opened uint64
}

type queueKey struct {
	footprint, filter string
	// owner is set where the fit depends on the owner's own pods.
	owner WorkloadKey
}

type queue struct {
	list.List
	priority int32
	number   uint64
}

func (l *Cache) keyInQueue(r *reservation) queueKey {
	key := queueKey{footprint: r.key, filter: r.filter.key}
	if r.refit || len(r.shape.apart) > 0 || l.accountOf(r.standby) != nil {
		key.owner = r.owner
	}
	return key
}

// requeue puts a reservation in its queue, or takes it out, as it now needs.
func (l *Cache) requeue(r *reservation) {
	if r.autoscaling != nil || r.placed == r.outstanding {
		l.dequeue(r)
		return
	}
	if r.ticket != nil {
		return
	}
	r.queue = l.keyInQueue(r)
	q := l.queues.byKey[r.queue]
	if q == nil {
		l.queues.opened++
		q = &queue{priority: r.priority, number: l.queues.opened}
		l.queues.byKey[r.queue] = q
	}
	r.ticket = q.PushBack(r)
}

func (l *Cache) dequeue(r *reservation) {
	if r.ticket == nil {
		return
	}
	q := l.queues.byKey[r.queue]
	q.Remove(r.ticket)
	r.ticket = nil
	if q.Len() == 0 {
		delete(l.queues.byKey, r.queue)
	}
}

// inOrder returns the queues by falling priority, and then by age.
func (qs *queues) inOrder() []*queue {
	return slices.SortedFunc(maps.Values(qs.byKey), func(a, b *queue) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.number, b.number))
	})
}

// serveQueues gives room that has appeared to those who wait. It runs before a question is answered, rather than
// after each event.
func (l *Cache) serveQueues() {
	if l.queues.served == l.growth {
		return
	}
	l.queues.served = l.growth
	for _, q := range l.queues.inOrder() {
		for q.Len() > 0 {
			r := q.Front().Value.(*reservation)
			l.place(r)
			if r.ticket != nil {
				break
			}
		}
	}
}
