// Package updater carries out writes in members. Each member has a queue and workers of its own, so that a slow one
// delays no other. Within a queue, the namespaces take turns.
package updater

import (
	"context"
	"sync"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/fair"
	"shoal.dev/shoal/internal/protocol"
)

// workersPerMember lets one namespace have 16 writes in flight.
const workersPerMember = 32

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
	order fair.Order[capacity.WorkloadKey]
	byKey map[capacity.WorkloadKey]*request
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
		q.order.Workers, q.order.NamespaceOf = workersPerMember, func(key capacity.WorkloadKey) string { return key.Namespace }
		u.queues[member.Name] = q
	}
	if replaced := q.byKey[key]; replaced == nil {
		q.order.Push(key)
	} else if replaced.Cancel() {
		go replaced.done(protocol.Result{Outcome: protocol.Stale})
	}
	q.byKey[key] = &request{Write: w, updater: u, member: member, key: key, done: done}
	u.startWrites(member.Name, q)
}

// startWrites gives a goroutine to each write whose turn has come. u.mu must be held.
func (u *Updater) startWrites(member string, q *queue) {
	for q.order.Ready() {
		r := q.byKey[q.order.Pop()]
		delete(q.byKey, r.key)
		if !r.Start() {
			q.order.Done(r.key)
			continue
		}
		go func() {
			r.done(r.run())
			u.mu.Lock()
			defer u.mu.Unlock()
			q.order.Done(r.key)
			u.startWrites(member, q)
		}()
	}
	if q.order.Idle() {
		delete(u.queues, member)
	}
}
