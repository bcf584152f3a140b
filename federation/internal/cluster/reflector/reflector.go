// Package reflector lists and watches one resource of a cluster, and passes its objects to a sink.
//
// An informer does not suit members: it keeps whole objects, at least during its first list, and it hides a broken
// watch, so that a stale cache cannot be told from a quiet cluster.
package reflector

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const (
	// DefaultIdleTimeout is well above the minute between an API server's bookmarks.
	DefaultIdleTimeout = 150 * time.Second
	// longestResumableOutage is shorter than it takes to restore a cluster from a backup. A restored cluster gives out
	// the same resource versions again, and would accept a watch from one of them without telling what was undone.
	longestResumableOutage = time.Minute
	// minWatchDuration is how long a watch must have lasted for its end to be no error.
	minWatchDuration = time.Second
	initialBackOff   = 100 * time.Millisecond
	maxBackOff       = 5 * time.Second
)

// Source lists and watches one resource.
type Source = cache.ListerWatcherWithContext

// Client is a typed or dynamic client of one resource, whose lists are of type L.
type Client[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// SourceOf gives the client's objects that match a field selector, which may be empty.
func SourceOf[L runtime.Object](client Client[L], fieldSelector string) Source {
	return FilteredSourceOf(client, func(options *metav1.ListOptions) { options.FieldSelector = fieldSelector })
}

// FilteredSourceOf calls filter on the options of each list and watch.
func FilteredSourceOf[L runtime.Object](client Client[L], filter func(*metav1.ListOptions)) Source {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			filter(&options)
			return client.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			filter(&options)
			return client.Watch(ctx, options)
		},
	}
}

// Sink takes the objects of one resource.
type Sink[T runtime.Object] interface {
	Put(T)
	Remove(T)
	// Relist starts a full list. What has not been Put again when done is called is gone.
	Relist() (done func())
}

// Reflector fills one sink. It remembers how far it has read, so each Run goes on where the last one stopped.
type Reflector struct {
	// IdleTimeout is how long a watch may deliver nothing before it is reopened. A gateway can stop forwarding a watch
	// without closing it, and only the server enforces a watch's own timeout.
	IdleTimeout time.Duration

	put, remove func(runtime.Object)
	relist      func() (done func())

	// running is held by Run, and guards the position.
	running sync.Mutex
	position
}

// position says how far a resource has been read. The zero value is before its list.
type position struct {
	// nextPage and finishList are set while a list is under way.
	nextPage   string
	finishList func()
	// resourceVersion is set once the list has ended.
	resourceVersion string
	// readAt is when the cluster was last known to have this position.
	readAt time.Time
}

// New returns a reflector that has read nothing yet.
func New[T runtime.Object](sink Sink[T]) *Reflector {
	return &Reflector{
		IdleTimeout: DefaultIdleTimeout,
		put:         func(object runtime.Object) { sink.Put(object.(T)) },
		remove:      func(object runtime.Object) { sink.Remove(object.(T)) },
		relist:      sink.Relist,
	}
}

// Run keeps the sink up to date until ctx ends. It reports nil whenever the sink has caught up, and an error
// whenever it may have fallen behind. It first waits for an earlier Run to return.
func (r *Reflector) Run(ctx context.Context, source Source, report func(error)) {
	r.running.Lock()
	defer r.running.Unlock()
	for backOff := initialBackOff; ctx.Err() == nil; {
		watchedFor, err := r.listAndWatch(ctx, source, report)
		expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
		if expired {
			r.position = position{}
		}
		if watchedFor >= minWatchDuration || ctx.Err() != nil {
			// Servers and gateways end watches all the time. That is an error only if the watch cannot be resumed.
			backOff = initialBackOff
			continue
		}
		if !expired {
			report(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait.Jitter(backOff, 0.5)):
		}
		backOff = min(2*backOff, maxBackOff)
	}
}

// listAndWatch lists only if it cannot resume, and returns when one watch has ended. Its error is never nil.
func (r *Reflector) listAndWatch(ctx context.Context, source Source, report func(error)) (watchedFor time.Duration, err error) {
	if time.Since(r.readAt) > longestResumableOutage {
		r.position = position{}
	}
	if r.resourceVersion != "" {
		latest, err := latestVersion(ctx, source)
		if err != nil {
			return 0, err
		}
		if !older(latest, r.resourceVersion) {
			return r.watch(ctx, source, latest, func() { report(nil) })
		}
		r.position = position{} // The cluster was restored.
		report(ErrListing)
	}
	if err := r.list(ctx, source, report); err != nil {
		return 0, err
	}
	report(nil)
	return r.watch(ctx, source, r.resourceVersion, func() {})
}
