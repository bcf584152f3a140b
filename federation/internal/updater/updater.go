// Package updater carries out writes in members. Each member has a queue and workers of its own, so that a slow one
// delays no other.
package updater

import (
	"context"
	"sync"
	"time"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/protocol"
)

const (
	workersPerMember = 16
	writeTimeout     = 15 * time.Second
)

// Write is one change to one native object, conditional on the state from which it was planned.
type Write struct {
	Member cluster.View
	Key    capacity.WorkloadKey
	protocol.Condition
	Action Action
	// Done is called once with the outcome, unless the write is withdrawn. The member's cache holds the result by then.
	Done func(protocol.Result)
}

// Action is what a write does.
type Action interface {
	// attempt acts on the object at that version, and returns what has become of it: nil if it is gone.
	attempt(ctx context.Context, w *Write, resourceVersion string) (*protocol.Object, error)
}

// Updater holds the members' queues.
type Updater struct {
	mu     sync.Mutex
	queues map[string]*queue
}

// queue keeps an object's place in line when its write is replaced.
type queue struct {
	order   []capacity.WorkloadKey
	inLine  map[capacity.WorkloadKey]*Write
	workers int
}

// New returns an idle Updater. Workers come and go with the work.
func New() *Updater { return &Updater{queues: map[string]*queue{}} }

// Submit queues a write. One that is still waiting for the same object ends as Stale.
func (u *Updater) Submit(w *Write) {
	u.mu.Lock()
	defer u.mu.Unlock()
	q := u.queues[w.Member.Name]
	if q == nil {
		q = &queue{inLine: map[capacity.WorkloadKey]*Write{}}
		u.queues[w.Member.Name] = q
	}
	if replaced, waiting := q.inLine[w.Key]; !waiting {
		q.order = append(q.order, w.Key)
	} else if replaced != nil {
		go replaced.Done(protocol.Result{Outcome: protocol.Stale})
	}
	q.inLine[w.Key] = w
	if q.workers < workersPerMember {
		q.workers++
		go u.work(w.Member.Name, q)
	}
}

// Withdraw takes a write back, and reports whether that was in time.
func (u *Updater) Withdraw(w *Write) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	q := u.queues[w.Member.Name]
	if q == nil || q.inLine[w.Key] != w {
		return false
	}
	q.inLine[w.Key] = nil
	return true
}

func (u *Updater) work(name string, q *queue) {
	for w := u.next(name, q); w != nil; w = u.next(name, q) {
		w.Done(w.run())
	}
}

func (u *Updater) next(name string, q *queue) *Write {
	u.mu.Lock()
	defer u.mu.Unlock()
	for len(q.order) > 0 {
		key := q.order[0]
		w := q.inLine[key]
		q.order = q.order[1:]
		if delete(q.inLine, key); w != nil {
			return w
		}
	}
	if q.workers--; q.workers == 0 {
		delete(u.queues, name)
	}
	return nil
}
