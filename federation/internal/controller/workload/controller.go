// Package workload is the one reconciler of the three workload kinds: it observes, plans, writes and reports.
package workload

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/controller/dependency"
	"shoal.dev/shoal/federation/internal/updater"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// workers is sized for the passes that wait for the host; planning itself takes turns.
const workers = 32

// Dependencies keeps in the members what a workload's pods need.
type Dependencies interface {
	lacker
	Declare(key capacity.WorkloadKey, w v1.Workload, wants []dependency.Want) dependency.Report
	Forget(key capacity.WorkloadKey)
	Orphan(ctx context.Context, m cluster.View, namespace string, key capacity.WorkloadKey) error
}

// PendingDeletions records deletions for members that cannot be reached.
type PendingDeletions interface {
	AddPendingDeletion(ctx context.Context, member string, uid types.UID, orphan bool) error
	RemovePendingDeletions(ctx context.Context, member string, done func(types.UID) bool) error
}

// Controller keeps every workload's copies at its plan.
type Controller struct {
	fleet        *cluster.Fleet
	host         *host
	informers    cache.Informers
	updater      *updater.Updater
	dependencies Dependencies
	deletions    PendingDeletions
	log          logr.Logger
	startedAt    time.Time

	queue    workqueue.TypedRateLimitingInterface[capacity.WorkloadKey]
	reporter *reporter
	waiters  *waiters
	sweeper  *sweeper
	// fleetChanged coalesces the changes after which every workload is planned again.
	fleetChanged chan struct{}

	// planning is held from reading room to reserving it, so that no two workloads are offered the same.
	planning sync.Mutex

	mu sync.RWMutex
	// states holds each workload under its own key, and under that of its placeholders.
	states map[capacity.WorkloadKey]*state
}

// New returns a controller, which Start runs once it has been given its Dependencies.
func New(mgr manager.Manager, fleet *cluster.Fleet, deletions PendingDeletions) (*Controller, error) {
	host, err := newHost(mgr)
	if err != nil {
		return nil, err
	}
	c := &Controller{
		fleet: fleet, host: host, informers: mgr.GetCache(), updater: updater.New(), deletions: deletions,
		log: mgr.GetLogger().WithName("workload"), states: map[capacity.WorkloadKey]*state{}, fleetChanged: make(chan struct{}, 1),
		queue: workqueue.NewTypedRateLimitingQueueWithConfig(retries(), workqueue.TypedRateLimitingQueueConfig[capacity.WorkloadKey]{Name: "workload"}),
	}
	c.reporter, c.waiters, c.sweeper = newReporter(c), newWaiters(c), newSweeper(c)
	fleet.Listen(cluster.Listener{
		MemberChanged: func(name string) {
			signal(c.fleetChanged)
			c.sweeper.queue.Add(name)
		},
		ObjectChanged: func(name string, key capacity.WorkloadKey, object *protocol.Object) {
			c.Wake(key)
			c.sweeper.notice(name, object)
		},
		PodsChanged: func(_ string, key capacity.WorkloadKey) {
			if s := c.state(key); s != nil && time.Since(time.Unix(0, s.lastWrite.Load())) < aftermath {
				c.reporter.giveWay() // Each of those pods would make another report out of date.
			}
			c.Wake(key)
		},
		RoomGrew: c.waiters.roomGrew,
	})
	return c, nil
}

// SetDependencies must be called before Start.
func (c *Controller) SetDependencies(d Dependencies) { c.dependencies = d }

func retries() workqueue.TypedRateLimiter[capacity.WorkloadKey] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[capacity.WorkloadKey](10*time.Millisecond, 15*time.Second)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Wake has the workload of a copy or of its placeholders planned again, if there is one.
func (c *Controller) Wake(key capacity.WorkloadKey) {
	if s := c.state(key); s != nil {
		c.queue.Add(s.key)
	}
}

func (c *Controller) state(key capacity.WorkloadKey) *state {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.states[key]
}

// Start runs the controller until ctx ends.
func (c *Controller) Start(ctx context.Context) error {
	if err := c.watchHost(ctx); err != nil {
		return err
	}
	select {
	case <-c.fleet.Loaded():
	case <-ctx.Done():
		return nil
	}

	c.startedAt = time.Now()
	var running sync.WaitGroup
	for range workers {
		running.Go(func() { c.work(ctx) })
	}
	for _, run := range []func(context.Context){c.followFleet, c.reporter.run, c.waiters.run, c.sweeper.run} {
		running.Go(func() { run(ctx) })
	}
	<-ctx.Done()
	c.queue.ShutDown()
	running.Wait()
	return nil
}

func (c *Controller) watchHost(ctx context.Context) error {
	for _, kind := range kinds.All {
		informer, err := c.informers.GetInformer(ctx, kind.New())
		if err != nil {
			return err
		}
		registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { c.deliver(object.(v1.Workload), false) },
			UpdateFunc: func(_, object any) { c.deliver(object.(v1.Workload), false) },
			DeleteFunc: func(object any) {
				if unknown, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
					object = unknown.Obj
				}
				c.deliver(object.(v1.Workload), true)
			},
		})
		if err != nil {
			return err
		}
		toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced)
	}
	return c.host.watchRevisions(ctx, c.informers)
}

// deliver hands a host event to the workload's state. Even the echo of Shoal's own write leads to a pass: a workload
// is at rest only once a plan from its stored status has left that status as it is.
func (c *Controller) deliver(w v1.Workload, gone bool) {
	key := KeyOf(w)
	c.mu.Lock()
	s := c.states[key]
	if s == nil || s.key != key {
		s = &state{c: c, key: key}
		c.states[key] = s
		if standby := placeholdersOf(w); c.states[standby] == nil {
			c.states[standby] = s
		}
	}
	s.inbox.deliver(w, gone)
	c.mu.Unlock()
	c.queue.Add(key)
}

// drop forgets a workload that is gone, unless another of its name has come since.
func (c *Controller) drop(s *state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w, gone := s.inbox.latest(); gone {
		for _, key := range []capacity.WorkloadKey{s.key, placeholdersOf(w)} {
			if c.states[key] == s {
				delete(c.states, key)
			}
		}
	}
}

func (c *Controller) work(ctx context.Context) {
	for {
		key, shutdown := c.queue.Get()
		if shutdown {
			return
		}
		c.process(ctx, key)
		c.queue.Done(key)
	}
}

func (c *Controller) process(ctx context.Context, key capacity.WorkloadKey) {
	s := c.state(key)
	if s == nil || ctx.Err() != nil {
		return
	}
	wakeAt, err := s.reconcile(ctx)
	if err != nil {
		c.logFailure(ctx, err, key)
		c.queue.AddRateLimited(key)
		return
	}
	if c.queue.Forget(key); !wakeAt.IsZero() {
		c.queue.AddAfter(key, time.Until(wakeAt))
	}
}

func (c *Controller) logFailure(ctx context.Context, err error, key capacity.WorkloadKey) {
	if ctx.Err() == nil && !overtaken(err) {
		c.log.Error(err, "Could not write to the host", "kind", kinds.OfNative(key.Kind).Name, "namespace", key.Namespace, "name", key.Name)
	}
}

// followFleet plans every workload again when a member changes, higher priority first, for they may compete for room.
func (c *Controller) followFleet(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.fleetChanged:
		}
		type ranked struct {
			key      capacity.WorkloadKey
			priority int32
		}
		var all []ranked
		c.mu.RLock()
		for key, s := range c.states {
			if key == s.key {
				all = append(all, ranked{key, s.rank.Load()})
			}
		}
		c.mu.RUnlock()
		slices.SortFunc(all, func(a, b ranked) int { return cmp.Compare(b.priority, a.priority) })
		for _, w := range all {
			c.queue.Add(w.key)
		}
	}
}
