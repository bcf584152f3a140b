package dependency

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"shoal.dev/shoal/federation/internal/fair"
)

const (
	reconcilesPerMember = 16
	// reconcileTimeout is longer than an API server waits for an admission webhook, so that the error names the webhook.
	reconcileTimeout = 40 * time.Second
	firstRetry       = 100 * time.Millisecond
	longestRetry     = 30 * time.Second

	collectorsPerMember = 4
	collectTimeout      = 2 * time.Minute
	firstCollectRetry   = time.Second
	longestCollectRetry = 2 * time.Minute
)

// clusterWorker does all the work in one member. Each member has queues and goroutines of its own, so that a slow
// member delays no other.
type clusterWorker struct {
	controller *Controller
	member     string
	objects    *reconciler[objectKey]
	// garbage is keyed by namespace, because one list of the pods there serves all its unneeded objects.
	garbage *reconciler[string]
	stop    context.CancelFunc

	index map[string]map[schema.GroupKind]*kindIndex // by namespace
}

func newClusterWorker(c *Controller, member string) *clusterWorker {
	w := &clusterWorker{controller: c, member: member, index: map[string]map[schema.GroupKind]*kindIndex{}}
	w.objects = newReconciler(w, scope.reconcileObject, firstRetry, longestRetry,
		fair.Order[objectKey]{Workers: reconcilesPerMember, NamespaceOf: func(key objectKey) string { return key.namespace }})
	w.garbage = newReconciler(w, scope.collectGarbage, firstCollectRetry, longestCollectRetry,
		fair.Order[string]{Workers: collectorsPerMember, NamespaceOf: func(namespace string) string { return namespace }})
	w.stop = func() {
		w.objects.queue.ShutDown()
		w.garbage.queue.ShutDown()
	}
	return w
}

func (w *clusterWorker) start(ctx context.Context) {
	ctx, w.stop = context.WithCancel(ctx)
	w.controller.running.Go(func() { w.objects.run(ctx, "dependency", reconcilesPerMember, reconcileTimeout) })
	w.controller.running.Go(func() { w.garbage.run(ctx, "dependency-garbage", collectorsPerMember, collectTimeout) })
}

// resync enqueues everything in the member.
func (w *clusterWorker) resync() {
	w.garbage.queue.Add(allNamespaces)
	for namespace, byKind := range w.index {
		w.garbage.queue.AddAfter(namespace, gracePeriod)
		for kind := range byKind {
			w.enqueueKind(namespace, kind)
		}
	}
}

// reconciler reconciles the keys of one queue in one member.
type reconciler[K comparable] struct {
	worker *clusterWorker
	sync   func(scope, context.Context, K) (done bool)
	// queue takes keys before the controller has started.
	queue   workqueue.TypedRateLimitingInterface[K]
	backoff workqueue.TypedRateLimiter[K]
}

func newReconciler[K comparable](w *clusterWorker, sync func(scope, context.Context, K) bool, first, longest time.Duration,
	order fair.Order[K],
) *reconciler[K] {
	return &reconciler[K]{
		worker:  w,
		sync:    sync,
		queue:   fair.NewQueue("", workqueue.DefaultTypedControllerRateLimiter[K](), order),
		backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[K](first, longest),
	}
}

// run runs a controller until ctx ends. The manager cannot run it, because members come and go.
func (r *reconciler[K]) run(ctx context.Context, name string, concurrency int, timeout time.Duration) {
	log := klog.FromContext(r.worker.controller.host.ctx).WithValues("member", r.worker.member)
	c, err := controller.NewTypedUnmanaged(name, controller.TypedOptions[K]{
		Reconciler:              r,
		MaxConcurrentReconciles: concurrency,
		ReconciliationTimeout:   timeout,
		SkipNameValidation:      new(true),
		NewQueue:                func(string, workqueue.TypedRateLimiter[K]) workqueue.TypedRateLimitingInterface[K] { return r.queue },
		LogConstructor: func(key *K) logr.Logger {
			if key == nil {
				return log.V(2) // These lines only say that the controller starts or stops.
			}
			return log
		},
	})
	// Both calls fail only for options or sources that are not valid.
	utilruntime.Must(err)
	utilruntime.Must(c.Start(ctx))
}

// Reconcile never returns an error. controller-runtime would log it, and a member's error may quote a Secret's values.
// Failures are reported in the workloads' status instead.
func (r *reconciler[K]) Reconcile(ctx context.Context, key K) (reconcile.Result, error) {
	// An unreachable member's keys are dropped, and are enqueued again when it returns.
	if m, _ := r.worker.controller.fleet.View(r.worker.member); m.Connection != nil && ctx.Err() == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(m.Connection.Context(), cancel)()
		if s, err := r.worker.newScope(m); err != nil || !r.sync(s, ctx, key) {
			return reconcile.Result{RequeueAfter: r.backoff.When(key)}, nil
		}
	}
	r.backoff.Forget(key)
	return reconcile.Result{}, nil
}
