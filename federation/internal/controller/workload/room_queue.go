package workload

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/scheduler"
)

// maxRoomWait is how long one namespace can delay the others in a round. A pass takes that long only if it waits for
// the host, or for heavy passes in its namespace.
const maxRoomWait = 250 * time.Millisecond

// roomQueue holds the workloads that are short of room in a member, and plans them again when that room grows. It is
// like kube-scheduler's pool of unschedulable pods.
type roomQueue struct {
	c       *Controller
	changed chan struct{}

	mu       sync.Mutex
	byMember map[string]map[capacity.WorkloadKey]roomRequest
	// members lists, for each workload, where byMember has it.
	members map[capacity.WorkloadKey][]string
	// grown holds the members whose room has grown since the last round.
	grown map[string]bool
}

// roomRequest is one workload's wish for more room in one member.
type roomRequest struct {
	priority int32
	cache    *capacity.Cache
	query    capacity.Query
	// planned is the room with which the workload was last planned.
	planned scheduler.Room
	// noUsableNode is from that plan too. A node that returns ends the member's loss, even if it is full at once.
	noUsableNode bool
}

func (r roomRequest) hasGrown() bool {
	room := r.cache.Room(r.query)
	return room.Known != r.planned.Known || room.Held+room.Free > r.planned.Held+r.planned.Free ||
		r.noUsableNode && r.cache.HasUsableNode(r.query)
}

func newRoomQueue(c *Controller) *roomQueue {
	return &roomQueue{c: c, changed: make(chan struct{}, 1), byMember: map[string]map[capacity.WorkloadKey]roomRequest{},
		members: map[capacity.WorkloadKey][]string{}, grown: map[string]bool{}}
}

// set replaces a workload's requests with those of a plan.
func (q *roomQueue) set(key capacity.WorkloadKey, priority int32, snap *snapshot, reservations []scheduler.Claim) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, name := range q.members[key] {
		delete(q.byMember[name], key)
	}
	delete(q.members, key)
	for _, r := range reservations {
		i, _ := snap.Index(r.Member)
		m, room := &snap.observed[i], snap.Members[i].Room
		if !r.WantsMore && room.Known || m.query.Requirements == nil {
			continue
		}
		if q.byMember[r.Member] == nil {
			q.byMember[r.Member] = map[capacity.WorkloadKey]roomRequest{}
		}
		q.byMember[r.Member][key] = roomRequest{priority, m.room, m.query, room, snap.Members[i].NoUsableNode}
		q.members[key] = append(q.members[key], r.Member)
	}
}

func (q *roomQueue) roomGrew(member string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.grown[member] = true
	signal(q.changed)
}

// run reconciles one workload at a time, so that a higher priority has reserved its room before a lower one is looked
// at. The workers of the main queue would run them side by side.
func (q *roomQueue) run(ctx context.Context, workloads reconcile.TypedReconciler[capacity.WorkloadKey]) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-q.changed:
		}
		began := q.c.clock.Now()
		slow := map[string]bool{}
		for _, r := range q.takeGrown() {
			switch key := r.query.WorkloadKey; {
			case !r.hasGrown():
			case slow[key.Namespace]:
				q.c.queue.Add(key)
			default:
				slow[key.Namespace] = !q.reconcile(ctx, workloads, key)
			}
		}
		// A pause as long as the round keeps a member whose pods come and go from using a whole core.
		select {
		case <-ctx.Done():
		case <-q.c.clock.After(min(time.Second, q.c.clock.Since(began))):
		}
	}
}

// reconcile reports whether the pass has ended within maxRoomWait. It leaves any further pass to the main queue, whose
// worker also logs an error that persists.
func (q *roomQueue) reconcile(ctx context.Context, workloads reconcile.TypedReconciler[capacity.WorkloadKey], key capacity.WorkloadKey) (ended bool) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		switch result, err := workloads.Reconcile(log.IntoContext(ctx, q.c.logger(&key)), key); {
		case result.RequeueAfter > 0:
			q.c.queue.AddAfter(key, result.RequeueAfter)
		case err != nil || !result.IsZero():
			q.c.queue.AddRateLimited(key)
		}
	}()
	select {
	case <-done:
		return true
	case <-q.c.clock.After(maxRoomWait):
		return false
	}
}

// takeGrown returns the requests in the members whose room has grown, higher priority first.
func (q *roomQueue) takeGrown() (requests []roomRequest) {
	// A plan that is running may have read the room before it grew, and must add its request first.
	q.c.planning.Lock()
	defer q.c.planning.Unlock()
	q.mu.Lock()
	defer q.mu.Unlock()
	for member := range q.grown {
		for _, r := range q.byMember[member] {
			requests = append(requests, r)
		}
	}
	clear(q.grown)
	slices.SortFunc(requests, func(a, b roomRequest) int {
		x, y := a.query.WorkloadKey, b.query.WorkloadKey
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
	return requests
}
