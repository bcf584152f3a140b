// Package updater carries out writes in members. Each member has a queue and workers of its own, so that a slow one
// delays no other.
package updater

import (
	"context"
	"sync"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/protocol"
)

const workersPerMember = 16

// Updater holds the members' queues. Workers start and stop with the work. It must not be copied after its first use.
type Updater struct {
	// NamespaceLabels gives the labels for a namespace that has to be created in a member.
	NamespaceLabels func(ctx context.Context, name string) (map[string]string, error)
	// OrphanDependencies is called before a copy is orphaned, to do the same for what the copy depends on.
	OrphanDependencies func(ctx context.Context, member cluster.View, namespace string, key capacity.WorkloadKey) error

	mu     sync.Mutex
	queues map[string]*queue
}

// queue holds at most one request for each object. A request that replaces another takes its place in the order.
type queue struct {
	order   []capacity.WorkloadKey
	byKey   map[capacity.WorkloadKey]*request
	workers int
}

// Enqueue queues a write to the object of this key. An earlier write that still waits for that object ends as Stale.
// Unless the write is canceled, done is called once with the result, which the member's cache holds by then.
func (u *Updater) Enqueue(w *protocol.Write, member cluster.View, key capacity.WorkloadKey, done func(protocol.Result)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.queues == nil {
		u.queues = map[string]*queue{}
	}
	q := u.queues[member.Name]
	if q == nil {
		q = &queue{byKey: map[capacity.WorkloadKey]*request{}}
		u.queues[member.Name] = q
	}
	if replaced := q.byKey[key]; replaced == nil {
		q.order = append(q.order, key)
	} else if replaced.Cancel() {
		go replaced.done(protocol.Result{Outcome: protocol.Stale})
	}
	q.byKey[key] = &request{Write: w, updater: u, member: member, key: key, done: done}
	if q.workers < workersPerMember {
		q.workers++
		go u.work(member.Name, q)
	}
}

func (u *Updater) work(member string, q *queue) {
	for r := u.next(member, q); r != nil; r = u.next(member, q) {
		r.done(r.run())
	}
}

// next returns nil when the worker is to stop.
func (u *Updater) next(member string, q *queue) *request {
	u.mu.Lock()
	defer u.mu.Unlock()
	for len(q.order) > 0 {
		r := q.byKey[q.order[0]]
		q.order = q.order[1:]
		delete(q.byKey, r.key)
		if r.Start() {
			return r
		}
	}
	if q.workers--; q.workers == 0 {
		delete(u.queues, member)
	}
	return nil
}
