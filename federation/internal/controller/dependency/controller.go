// Package dependency copies to each member the objects that its pods need from the host.
//
// The workload controller declares which revisions each member runs (declare.go). That gives a need for each object
// that they refer to (needs.go), and the needs of all workloads for one object in one member share an entry (index.go).
// The member's worker reconciles each entry: it reads both sides (reconcile.go), decides (decision.go), writes if it
// must (apply.go), and records a result on each need, which the workload reads in its next Report (report.go). The
// garbage collector removes the objects that no workload needs (garbage.go).
package dependency

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/fair"
)

// Controller copies dependencies to the members, and removes them.
type Controller struct {
	*Locals
	fleet           *cluster.Fleet
	host            *host
	enqueueWorkload func(capacity.WorkloadKey)
	running         sync.WaitGroup
	// deciding is held while overrides are applied.
	deciding fair.Locks

	// mu guards the fields below, and everything that they point to. It is never held during a request.
	mu sync.Mutex
	// leading is the context in which workers run. It is nil unless this process is the leader.
	leading      context.Context
	declarations map[string]map[capacity.WorkloadKey]*declaration // by namespace
	workers      map[string]*clusterWorker                        // by member
	services     serviceIndex
	companions   companions
	// defaultPullSecrets holds, by namespace, those of the host's default ServiceAccount.
	defaultPullSecrets map[string][]string
}

// Setup adds the controller to the manager, and returns once it has listed the host's Services. It must be called
// before the fleet has members. The controller calls enqueueWorkload, which must not block, when Declare or Lacks may
// have another answer for a workload.
func Setup(ctx context.Context, mgr manager.Manager, fleet *cluster.Fleet, enqueueWorkload func(capacity.WorkloadKey)) (*Controller, error) {
	c := newController(fleet, enqueueWorkload)
	var err error
	if c.host, err = connectHost(klog.NewContext(ctx, mgr.GetLogger().WithName("dependency")), mgr.GetConfig()); err != nil {
		return nil, err
	}
	if err := c.watchServices(); err != nil {
		return nil, fmt.Errorf("listing the host's Services: %w", err)
	}
	if err := c.watchDefaultAccounts(); err != nil {
		return nil, fmt.Errorf("listing the host's ServiceAccounts: %w", err)
	}
	fleet.Listen(cluster.Listener{MemberChanged: c.memberChanged})
	return c, mgr.Add(c)
}

func newController(fleet *cluster.Fleet, enqueueWorkload func(capacity.WorkloadKey)) *Controller {
	return &Controller{
		Locals:          NewLocals(enqueueWorkload),
		fleet:           fleet,
		enqueueWorkload: enqueueWorkload,
		declarations:    map[string]map[capacity.WorkloadKey]*declaration{},
		workers:         map[string]*clusterWorker{},
		services:        newServiceIndex(),
		companions:      newCompanions(),

		defaultPullSecrets: map[string][]string{},
	}
}

// Start runs the members' workers until ctx ends. The manager calls it once this process is the leader.
func (c *Controller) Start(ctx context.Context) error {
	c.mu.Lock()
	c.leading = ctx
	for _, w := range c.workers {
		w.start(ctx)
	}
	c.mu.Unlock()

	c.watchCompanions(klog.NewContext(ctx, klog.FromContext(c.host.ctx)))

	c.mu.Lock()
	c.leading = nil
	c.mu.Unlock()
	c.running.Wait()
	return nil
}

// HostID is the UID of the host's kube-system.
func (c *Controller) HostID() string { return c.host.id }

// workerFor returns a member's worker, and creates it if there is none.
func (c *Controller) workerFor(member string) *clusterWorker {
	w := c.workers[member]
	if w == nil {
		w = newClusterWorker(c, member)
		c.workers[member] = w
		if c.leading != nil {
			w.start(c.leading)
		}
	}
	return w
}

func (c *Controller) memberChanged(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m, joined := c.fleet.View(name)
	switch w := c.workers[name]; {
	case !joined && w != nil:
		w.stop()
		delete(c.workers, name)
	case m.Connection != nil:
		// Keys are dropped while a member is unreachable, and what Shoal may do there can have changed.
		c.workerFor(name).resync()
	case w != nil:
		w.withdrawWrites()
	}
}
