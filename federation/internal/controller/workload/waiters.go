package workload

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/scheduler"
)

// waiters knows which workloads are short of room in which member, and plans those again when it appears.
type waiters struct {
	c    *Controller
	wake chan struct{}

	mu       sync.Mutex
	byMember map[string]map[capacity.WorkloadKey]waiter
	members  map[capacity.WorkloadKey][]string
	grown    map[string]bool
}

type waiter struct {
	priority int32
	ledger   *capacity.Cache
	query    capacity.Query
	// had is the room with which the workload was planned.
	had scheduler.Room
}

func newWaiters(c *Controller) *waiters {
	return &waiters{c: c, wake: make(chan struct{}, 1), byMember: map[string]map[capacity.WorkloadKey]waiter{},
		members: map[capacity.WorkloadKey][]string{}, grown: map[string]bool{}}
}

// set replaces what a workload waits for.
func (w *waiters) set(key capacity.WorkloadKey, priority int32, v *survey, claims []scheduler.Claim) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range w.members[key] {
		delete(w.byMember[name], key)
	}
	delete(w.members, key)
	for _, claim := range claims {
		seen, m := v.find(claim.Member)
		if !claim.WantsMore && m.Room.Known || seen.query.Requirements == nil {
			continue
		}
		if w.byMember[claim.Member] == nil {
			w.byMember[claim.Member] = map[capacity.WorkloadKey]waiter{}
		}
		w.byMember[claim.Member][key] = waiter{priority, seen.ledger, seen.query, m.Room}
		w.members[key] = append(w.members[key], claim.Member)
	}
}

func (w *waiters) roomGrew(member string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.grown[member] = true
	signal(w.wake)
}

// run plans one workload at a time, so that a higher priority has taken its room before a lower one is asked.
func (w *waiters) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		}
		began := time.Now()
		for _, next := range w.inLine() {
			if room := next.ledger.Room(next.query); room.Known != next.had.Known || room.Held+room.Free > next.had.Held+next.had.Free {
				w.c.process(ctx, next.query.WorkloadKey)
			}
		}
		// Resting as long as it took keeps a member whose pods come and go from using a whole core.
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Second, time.Since(began))):
		}
	}
}

func (w *waiters) inLine() (line []waiter) {
	// A plan under way may have read the room before it grew, and must be in line first.
	w.c.planning.Lock()
	defer w.c.planning.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	for member := range w.grown {
		for _, waiting := range w.byMember[member] {
			line = append(line, waiting)
		}
	}
	clear(w.grown)
	slices.SortFunc(line, func(a, b waiter) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.query.WorkloadKey.Namespace, b.query.WorkloadKey.Namespace),
			cmp.Compare(a.query.WorkloadKey.Name, b.query.WorkloadKey.Name))
	})
	return line
}
