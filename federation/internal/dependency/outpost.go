package dependency

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"shoal.dev/shoal/federation/internal/member"
	"shoal.dev/shoal/federation/internal/observe"
	"shoal.dev/shoal/internal/fleetapi"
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
	connection *member.Connection
	bays       map[string]map[schema.GroupKind]*bay // by namespace
}

// bay holds the items of one kind in one namespace.
type bay struct {
	items map[string]*item
	// shelf is nil until it is first needed on a connection.
	shelf    *shelf
	resource schema.GroupVersionResource
	// idle holds since when each marked object has been without an item.
	idle map[string]time.Time
	// removing names the object that a sweep is removing.
	removing string
}

// item is one object in one member, with the needs for it.
type item struct {
	needs map[observe.Owner]*need
	// sourceVersion is that of the host's object when it was last read, and listing the last list that showed it.
	sourceVersion string
	listing       int
	// pullSecrets are those of a ServiceAccount.
	pullSecrets []string
	// history belongs to the worker that is settling the item.
	history history
}

// need is one workload's for one item. A change of its use makes a new need, so that an old verdict cannot settle it.
type need struct {
	ref
	use
	request *request
	since   time.Time
	settled bool
	verdict
}

// verdict is what a workload is told of one need.
type verdict struct {
	// blocks is true when pods should not start yet.
	blocks bool
	// note is about this member, and warning about all.
	note, warning string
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

// visit is one piece of work in an answering member.
type visit struct {
	*outpost
	view     member.View
	metadata metadata.Interface
}

func (o *outpost) visit(m member.View) (visit, error) {
	client, err := metadata.NewForConfigAndClient(m.Connection.Config, m.Connection.HTTP)
	return visit{o, m, client}, err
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

// mayWrite looks at the member as it is now, not as it was when the visit began.
func (v visit) mayWrite(namespace string) bool {
	m, _ := v.keeper.fleet.View(v.name)
	return m.Connection == v.view.Connection && !m.Cluster.Spec.Suspend && fleetapi.AllowsNamespace(m.Cluster, namespace) && !v.isHost()
}

// isHost is true of the member in which the originals lie.
func (v visit) isHost() bool { return v.view.ClusterID == v.keeper.host.id }

func (o *outpost) item(at address) *item {
	if b := o.bays[at.namespace][at.kind]; b != nil {
		return b.items[at.name]
	}
	return nil
}

func (o *outpost) bay(namespace string, kind schema.GroupKind) *bay {
	if o.bays[namespace] == nil {
		o.bays[namespace] = map[schema.GroupKind]*bay{}
	}
	if o.bays[namespace][kind] == nil {
		o.bays[namespace][kind] = &bay{items: map[string]*item{}, idle: map[string]time.Time{}}
	}
	return o.bays[namespace][kind]
}

func (o *outpost) add(n *need) {
	key := n.request.key
	b := o.bay(key.Namespace, n.kind)
	if b.items[n.name] == nil {
		b.items[n.name] = &item{needs: map[observe.Owner]*need{}}
	}
	b.items[n.name].needs[key] = n
	delete(b.idle, n.name)
	o.queue.Add(address{key.Namespace, n.ref})
}

func (o *outpost) release(n *need) {
	key := n.request.key
	b := o.bay(key.Namespace, n.kind)
	it := b.items[n.name]
	if delete(it.needs, key); len(it.needs) == 0 {
		delete(b.items, n.name)
		b.idle[n.name] = time.Now()
	} else if n.variant != "" {
		o.queue.Add(address{key.Namespace, n.ref})
	}
	o.chores.Forget(key.Namespace)
	o.chores.AddAfter(key.Namespace, grace)
}

// shelf returns a bay's shelf on this visit's connection, and opens it if need be.
func (v visit) shelf(namespace string, kind schema.GroupKind, resource schema.GroupVersionResource) *shelf {
	k, connection := v.keeper, v.view.Connection
	k.mu.Lock()
	defer k.mu.Unlock()
	if connection.Context().Err() != nil {
		return &shelf{err: errNotListed}
	}
	if v.connection != connection {
		v.connection = connection
		for _, bays := range v.bays {
			for _, b := range bays {
				b.shelf = nil
				clear(b.idle)
			}
		}
	}
	b := v.bay(namespace, kind)
	if b.shelf != nil && b.resource == resource {
		return b.shelf
	}
	if b.shelf != nil {
		b.shelf.close()
	}
	b.resource = resource
	b.shelf = openShelf(connection.Context(), v.metadata.Resource(resource).Namespace(namespace), func(name string) {
		k.mu.Lock()
		defer k.mu.Unlock()
		if b.items[name] != nil {
			v.queue.Add(address{namespace, ref{kind, name}})
			return
		}
		v.chores.AddAfter(namespace, time.Second)
		if name == "" {
			for name := range b.items {
				v.queue.Add(address{namespace, ref{kind, name}})
			}
		}
	})
	return b.shelf
}
