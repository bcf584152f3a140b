package workload

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/fair"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	applicationWorkers = 16
	// roomPause keeps a member whose pods come and go from having applications measured without a break.
	roomPause = time.Second
	// longestHook is how long after one of its Jobs has started an application is expected to be created.
	longestHook = time.Hour
)

// applicationController plans FleetApplications. It is part of this package because it reads what the workloads' passes
// have left, under the same lock, and reserves room for them.
type applicationController struct {
	c     *Controller
	queue workQueue
	// statusQueue is apart from queue, so that a host that hangs delays no failover.
	statusQueue workQueue

	// Controller.mu guards these two. parts also has the workloads of an application that does not exist.
	states map[capacity.WorkloadKey]*applicationState
	parts  map[capacity.WorkloadKey]sets.Set[*state]

	// wantRoom holds the key of each application whose choice more room could change.
	wantRoom sync.Map
	// jobsRanIn holds, by application, the member of the Jobs that ran before it existed. A restart loses it, and the
	// first choice then goes by the placement alone.
	jobsRanIn *utilcache.Expiring
}

// applicationState is all that the process holds for one application's name.
type applicationState struct {
	key       capacity.WorkloadKey
	namespace *namespaceState
	// lastEvent is nil once the application has been deleted. Controller.mu guards it.
	lastEvent *v1.FleetApplication
	// The namespace's lock guards this.
	protocol.ApplicationState
}

func applicationKey(namespace, name string) capacity.WorkloadKey {
	return capacity.WorkloadKey{Kind: v1.KindFleetApplication, Namespace: namespace, Name: name}
}

func applicationKeyOf(w v1.Workload) capacity.WorkloadKey {
	return applicationKey(w.GetNamespace(), kinds.ApplicationOf(w))
}

func newApplicationController(c *Controller) *applicationController {
	order := fair.Order[capacity.WorkloadKey]{Workers: applicationWorkers, NamespaceOf: namespaceOf}
	return &applicationController{c: c, jobsRanIn: utilcache.NewExpiring(),
		queue: fair.NewQueue("application", newRateLimiter(), order), statusQueue: fair.NewQueue("application-status", newRateLimiter(), order),
		states: map[capacity.WorkloadKey]*applicationState{}, parts: map[capacity.WorkloadKey]sets.Set[*state]{}}
}

func (a *applicationController) setup(mgr manager.Manager) error {
	if _, err := controller.NewTyped("application-status", mgr, a.c.options(applicationStatusWriter{a}, a.statusQueue, applicationWorkers)); err != nil {
		return err
	}
	applications, err := controller.NewTyped("application", mgr, a.c.options(a, a.queue, applicationWorkers))
	if err != nil {
		return err
	}
	// No worker starts before every workload has its state.
	return applications.Watch(source.TypedFunc[capacity.WorkloadKey](func(ctx context.Context, _ workQueue) error {
		select {
		case <-a.c.started:
		case <-ctx.Done():
		}
		return nil
	}))
}

// watch returns once every application has its state.
func (a *applicationController) watch(ctx context.Context, informers cache.Informers) error {
	informer, err := informers.GetInformer(ctx, &v1.FleetApplication{})
	if err != nil {
		return err
	}
	changed := func(object any) {
		application := object.(*v1.FleetApplication)
		a.recordEvent(applicationKey(application.Namespace, application.Name), application)
	}
	handler, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, object any) { changed(object) },
		DeleteFunc: func(object any) {
			if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
				a.recordEvent(applicationKey(name.Namespace, name.Name), nil)
			}
		},
	})
	if err == nil && !toolscache.WaitFor(ctx, "", handler.HasSyncedChecker()) {
		return ctx.Err()
	}
	return err
}

func (a *applicationController) recordEvent(key capacity.WorkloadKey, application *v1.FleetApplication) {
	a.c.mu.Lock()
	defer a.c.mu.Unlock()
	if a.states[key] == nil {
		a.states[key] = &applicationState{key: key, namespace: a.c.useNamespace(key.Namespace)}
	}
	a.states[key].lastEvent = application
	a.queue.Add(key)
}

// index follows a workload's label. before is the object of its previous event, or nil. It needs Controller.mu.
func (a *applicationController) index(s *state, before, now v1.Workload, deleted bool) {
	if before != nil && kinds.ApplicationOf(before) != "" {
		key := applicationKeyOf(before)
		if a.parts[key].Delete(s).Len() == 0 {
			delete(a.parts, key)
		}
		a.queue.Add(key)
	}
	if key := applicationKeyOf(now); key.Name != "" && !deleted && now.GetDeletionTimestamp() == nil {
		if a.parts[key] == nil {
			a.parts[key] = sets.New[*state]()
		}
		a.parts[key].Insert(s)
		a.queue.Add(key)
	}
}

// state returns nil if there is no such application.
func (a *applicationController) state(key capacity.WorkloadKey) *applicationState {
	a.c.mu.RLock()
	defer a.c.mu.RUnlock()
	return a.states[key]
}

// read returns the application's newest event, and its workloads in the order that a plan needs.
func (a *applicationController) read(s *applicationState) (*v1.FleetApplication, []*state) {
	a.c.mu.RLock()
	defer a.c.mu.RUnlock()
	return s.lastEvent, slices.SortedFunc(maps.Keys(a.parts[s.key]), func(x, y *state) int { return compareKeys(x.key, y.key) })
}

func compareKeys(x, y capacity.WorkloadKey) int {
	return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Kind, y.Kind))
}

// forget removes the state of a deleted application, unless another of its name has been created since.
func (a *applicationController) forget(s *applicationState) {
	a.c.mu.Lock()
	defer a.c.mu.Unlock()
	if s.lastEvent == nil {
		delete(a.states, s.key)
		a.wantRoom.Delete(s.key)
		a.c.releaseNamespace(s.key.Namespace)
	}
}

// plannedFor returns the application that a workload is to follow, or nil. It needs the namespace's lock.
func (a *applicationController) plannedFor(w v1.Workload) *v1.FleetApplication {
	if s := a.stateFor(w); s != nil {
		return s.Planned
	}
	return nil
}

// awaitsApplication is true if the workload's application exists, but had not been planned when this pass began. Its
// first plan enqueues the workload.
func (p *pass) awaitsApplication() bool {
	return p.Application == nil && p.c.applications.stateFor(p.Stored) != nil
}

func (a *applicationController) stateFor(w v1.Workload) *applicationState {
	if kinds.ApplicationOf(w) == "" {
		return nil
	}
	return a.state(applicationKeyOf(w))
}

func (a *applicationController) enqueueFor(w v1.Workload) {
	if kinds.ApplicationOf(w) != "" {
		a.queue.Add(applicationKeyOf(w))
	}
}

func (a *applicationController) roomGrew() {
	for key := range a.wantRoom.Range {
		a.queue.AddAfter(key.(capacity.WorkloadKey), roomPause)
	}
}

// SetJobsRanIn records where a Job runs whose application does not exist yet.
func (c *Controller) SetJobsRanIn(application types.NamespacedName, member string) {
	c.applications.jobsRanIn.Set(application, member, longestHook)
}

// JobsRanIn is empty if there was no such Job.
func (c *Controller) JobsRanIn(application types.NamespacedName) string {
	if member, found := c.applications.jobsRanIn.Get(application); found {
		return member.(string)
	}
	return ""
}
