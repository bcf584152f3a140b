package dependency

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"shoal.dev/shoal/federation/internal/cluster"
)

const (
	workersPerMember = 8
	settleTimeout    = 20 * time.Second
	choreTimeout     = 2 * time.Minute
	firstRetry       = 100 * time.Millisecond
	longestRetry     = 30 * time.Second
)

// outpost does all the work in one member, so that no other waits for it.
type outpost struct {
	keeper *Keeper
	name   string
	queue  workqueue.TypedRateLimitingInterface[address]
	// chores holds the namespaces to sweep, and wholeMember.
	chores workqueue.TypedRateLimitingInterface[string]
	stop   context.CancelFunc

	// connection is the one on which the shelves are open.
	connection *cluster.Connection
	bays       map[string]map[schema.GroupKind]*bay // by namespace
}

func (k *Keeper) outpostOf(name string) *outpost {
	if post := k.outposts[name]; post != nil {
		return post
	}
	post := &outpost{
		keeper: k, name: name, bays: map[string]map[schema.GroupKind]*bay{},
		queue:  workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[address](firstRetry, longestRetry)),
		chores: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](time.Second, choreTimeout)),
	}
	k.outposts[name] = post
	var ctx context.Context
	ctx, post.stop = context.WithCancel(k.ctx)
	context.AfterFunc(ctx, post.queue.ShutDown)
	context.AfterFunc(ctx, post.chores.ShutDown)
	for range workersPerMember {
		go work(post, post.queue, settleTimeout, visit.settle)
	}
	go work(post, post.chores, choreTimeout, visit.chore)
	return post
}

func (k *Keeper) memberChanged(name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	m, joined := k.fleet.View(name)
	switch post := k.outposts[name]; {
	case !joined && post != nil:
		post.stop()
		delete(k.outposts, name)
	case m.Connection != nil:
		// Work is dropped while a member does not answer, and what Shoal may do there can have changed.
		post = k.outpostOf(name)
		post.chores.Add(wholeMember)
		for namespace, bays := range post.bays {
			post.chores.AddAfter(namespace, grace)
			for kind, b := range bays {
				for name := range b.items {
					post.queue.Add(address{namespace, ref{kind, name}})
				}
			}
		}
	}
}

// work runs tasks until the queue is shut down. One that is not done is tried again, with back-off.
func work[T comparable](o *outpost, queue workqueue.TypedRateLimitingInterface[T], timeout time.Duration, do func(visit, context.Context, T) (done bool)) {
	log := klog.FromContext(o.keeper.ctx).WithValues("member", o.name)
	for task, closed := queue.Get(); !closed; task, closed = queue.Get() {
		done := true
		if m, _ := o.keeper.fleet.View(o.name); m.Connection != nil {
			ctx, cancel := context.WithTimeout(klog.NewContext(m.Connection.Context(), log), timeout)
			v, err := o.visit(m)
			done = err == nil && do(v, ctx, task)
			cancel()
		}
		if done {
			queue.Forget(task)
		} else {
			queue.AddRateLimited(task)
		}
		queue.Done(task)
	}
}
