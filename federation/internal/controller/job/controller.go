// Package job runs each Job that has spec.managedBy: shoal.dev/job in one member. scheduler.PlanJob decides, and
// reconcile.go carries the decision out.
//
// The watches of the host and the members only say when to reconcile, and where copies are. Each reconcile reads the Job
// and its copies from the API servers, because a decision from a stale cache could fail a Job that is running.
package job

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/controller/dependency"
	"shoal.dev/shoal/federation/internal/fair"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	workers = 64
	// requestTimeout is longer than an API server waits for an admission webhook, so that the error names the webhook.
	requestTimeout = 40 * time.Second
	// eventPause keeps a member whose pods come and go from having Jobs reconciled without a break.
	eventPause  = time.Second
	pausePerJob = 20 * time.Millisecond
)

// Workloads is what Jobs share with the workloads' controller.
type Workloads interface {
	// Planning is held from reading room to reserving it.
	Planning() sync.Locker
	// JobsRanIn and SetJobsRanIn keep an application's first Jobs, and then its workloads, in one member.
	JobsRanIn(application types.NamespacedName) string
	SetJobsRanIn(application types.NamespacedName, member string)
}

// Controller runs the host's Jobs in the members.
type Controller struct {
	fleet        *cluster.Fleet
	workloads    Workloads
	dependencies *dependency.Controller
	host         client.Client
	live         client.Reader
	events       events.EventRecorder
	copies       *copyIndex
	queue        workqueue.TypedRateLimitingInterface[types.NamespacedName]
	namespaces   fair.Locks

	// states holds a *state for the name of each Job that has not finished.
	states sync.Map
	// wantRoom holds the name of each Job that waits for room.
	wantRoom sync.Map
	roomGrew chan struct{}
}

// New returns a controller that listens to the fleet, which must have no members yet. SetupWithManager has it run.
func New(fleet *cluster.Fleet, workloads Workloads) *Controller {
	c := &Controller{fleet: fleet, workloads: workloads, roomGrew: make(chan struct{}, 1)}
	c.queue = fair.NewQueue("job", workqueue.NewTypedItemExponentialFailureRateLimiter[types.NamespacedName](50*time.Millisecond, 15*time.Second),
		fair.Order[types.NamespacedName]{Workers: workers, NamespaceOf: func(name types.NamespacedName) string { return name.Namespace }})
	c.copies = newCopyIndex(c.queue.Add, c.enqueueUnfinished)
	fleet.Listen(cluster.Listener{
		MemberChanged: c.memberChanged,
		PodsChanged: func(member string, key capacity.WorkloadKey) {
			if key.Kind != kinds.Job {
				return
			}
			if name, found := c.copies.jobOf(member, types.NamespacedName{Namespace: key.Namespace, Name: key.Name}); found {
				c.queue.AddAfter(name, eventPause)
			}
		},
		RoomGrew: func(string) {
			select {
			case c.roomGrew <- struct{}{}:
			default:
			}
		},
	})
	return c
}

// SetupWithManager has the manager run the controller while this process leads. live reads the host without a cache.
func (c *Controller) SetupWithManager(mgr manager.Manager, live client.Reader, dependencies *dependency.Controller) error {
	c.host, c.live, c.events, c.dependencies = mgr.GetClient(), live, mgr.GetEventRecorder(v1.FieldManager), dependencies
	if err := mgr.Add(manager.RunnableFunc(c.enqueueWhenRoomGrows)); err != nil {
		return err
	}
	log := mgr.GetLogger().WithName("job")
	return builder.TypedControllerManagedBy[types.NamespacedName](mgr).Named("job").
		WithOptions(controller.TypedOptions[types.NamespacedName]{
			MaxConcurrentReconciles: workers,
			CacheSyncTimeout:        math.MaxInt64, // A restart would not make a slow host any faster.
			NewQueue: func(string, workqueue.TypedRateLimiter[types.NamespacedName]) workqueue.TypedRateLimitingInterface[types.NamespacedName] {
				return c.queue
			},
			LogConstructor: func(name *types.NamespacedName) logr.Logger {
				if name == nil {
					return log
				}
				return log.WithValues("namespace", name.Namespace, "name", name.Name)
			},
		}).
		Watches(&batchv1.Job{}, handler.TypedEnqueueRequestsFromMapFunc(c.jobChanged)).
		Watches(&v1.FleetApplication{}, handler.TypedEnqueueRequestsFromMapFunc(c.applicationChanged)).
		Complete(reconcile.TypedFunc[types.NamespacedName](c.reconcile))
}

// enqueueWhenRoomGrows enqueues the Jobs that wait for room. The more there are, the longer it pauses afterwards.
func (c *Controller) enqueueWhenRoomGrows(ctx context.Context) error {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-c.roomGrew:
		}
		pause := eventPause
		for name := range c.wantRoom.Range {
			c.queue.Add(name.(types.NamespacedName))
			pause += pausePerJob
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return nil
}

// Enqueue asks for a reconcile if the key is a Job's.
func (c *Controller) Enqueue(key capacity.WorkloadKey) {
	if key.Kind == kinds.Job {
		c.queue.Add(types.NamespacedName{Namespace: key.Namespace, Name: key.Name})
	}
}

func (c *Controller) enqueueUnfinished() {
	for name := range c.states.Range {
		c.queue.Add(name.(types.NamespacedName))
	}
}

func (c *Controller) memberChanged(name string) {
	c.copies.follow(c.fleet, name, c.dependencies.HostID())
	c.enqueueUnfinished()
}

func (c *Controller) jobChanged(_ context.Context, object client.Object) []types.NamespacedName {
	if job := object.(*batchv1.Job); !kinds.ManagesJob(job) && !lostManagedBy(job) {
		return nil
	}
	return []types.NamespacedName{client.ObjectKeyFromObject(object)}
}

func (c *Controller) applicationChanged(ctx context.Context, application client.Object) (waiting []types.NamespacedName) {
	var jobs batchv1.JobList
	// This fails only when the controller stops.
	_ = c.host.List(ctx, &jobs, client.InNamespace(application.GetNamespace()), client.MatchingLabels{v1.LabelApplication: application.GetName()},
		client.UnsafeDisableDeepCopy)
	for i := range jobs.Items {
		if job := &jobs.Items[i]; kinds.ManagesJob(job) && job.Annotations[v1.AnnotationMember] == "" {
			waiting = append(waiting, client.ObjectKeyFromObject(job))
		}
	}
	return waiting
}

// lostManagedBy is true for a Job that was meant for Shoal, but that the host's own controller runs.
func lostManagedBy(job *batchv1.Job) bool {
	meant := kinds.ApplicationOf(job) != "" || slices.Contains(job.Spec.Template.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: v1.JobSchedulingGate}) ||
		strings.Contains(job.Annotations[corev1.LastAppliedConfigAnnotation], `"managedBy":"`+v1.JobManagedBy+`"`)
	return meant && job.Spec.ManagedBy == nil && !kinds.JobFinished(&job.Status)
}

// Transform is for the host's cache. Of the Jobs that do not concern Shoal, which may be many, it keeps only the names.
func Transform(object any) (any, error) {
	job, isJob := object.(*batchv1.Job)
	if !isJob {
		return object, nil
	}
	if job.ManagedFields = nil; kinds.ManagesJob(job) || lostManagedBy(job) {
		return job, nil
	}
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: job.Name, UID: job.UID, ResourceVersion: job.ResourceVersion}}, nil
}
