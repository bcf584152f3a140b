// Package reflector lists and watches one resource of a cluster, and passes its objects to a sink.
//
// An informer does not suit members: it keeps whole objects, at least during its first list, and it hides a broken
// watch, so that a stale cache cannot be told from a quiet cluster.
package reflector

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	pageSize        = 250
	pageTimeout     = time.Minute
	minWatchTimeout = 5 * time.Minute
	// minWatchDuration is how long a watch must have lasted for the next one to resume from it.
	minWatchDuration = time.Second
	// staleAfter is how long a list may take before what the sink holds counts as out of date.
	staleAfter     = 10 * time.Second
	initialBackOff = 100 * time.Millisecond
	maxBackOff     = 5 * time.Second
)

// ErrListing is reported while a list takes long.
var ErrListing = errors.New("still listing")

// Source is a typed or dynamic client of one resource, whose lists are of type L.
type Source[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Sink takes the objects of one resource.
type Sink[T runtime.Object] interface {
	Put(T)
	Remove(T)
	// Relist starts a full list. What has not been Put again when done is called is gone.
	Relist() (done func())
}

// Run keeps the sink up to date until ctx ends. It reports nil whenever the sink has caught up, and an error
// whenever it may have fallen behind. Only the selectors of the options are used.
func Run[T, L runtime.Object](ctx context.Context, source Source[L], options metav1.ListOptions, sink Sink[T], report func(error)) {
	for backOff := initialBackOff; ctx.Err() == nil; {
		began := time.Now()
		resourceVersion, err := list(ctx, source, options, sink, report)
		if err == nil {
			report(nil)
		}
		for err == nil {
			resourceVersion, err = watchOnce(ctx, source, options, sink, resourceVersion)
		}
		if ctx.Err() != nil {
			return
		}
		if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) && !errors.Is(err, errShortWatch) {
			report(err)
		}
		if time.Since(began) > maxBackOff {
			backOff = initialBackOff
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait.Jitter(backOff, 0.5)):
		}
		backOff = min(2*backOff, maxBackOff)
	}
}

// list hands each page to the sink as it comes, so that only one is ever in memory. client-go's pager would hold two,
// because it fetches the next page meanwhile.
func list[T, L runtime.Object](ctx context.Context, source Source[L], options metav1.ListOptions, sink Sink[T], report func(error)) (resourceVersion string, err error) {
	began, done := time.Now(), sink.Relist()
	options.Limit = pageSize
	for {
		pageCtx, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := source.List(pageCtx, options)
		cancel()
		if err != nil {
			return "", err
		}
		if err := meta.EachListItem(page, func(item runtime.Object) error {
			sink.Put(item.(T))
			return nil
		}); err != nil {
			return "", err
		}
		listMeta, err := meta.ListAccessor(page)
		if err != nil {
			return "", err
		}
		options.Continue = listMeta.GetContinue()
		if options.Continue == "" {
			done()
			return listMeta.GetResourceVersion(), nil
		}
		if time.Since(began) > staleAfter {
			report(ErrListing)
		}
	}
}

// errShortWatch is a watch that ended at once. client-go returns such a watch for some network errors, which the next
// list then reports.
var errShortWatch = errors.New("the watch ended at once")

// watchOnce runs one watch to its end, and returns the resource version from which the next resumes.
func watchOnce[T, L runtime.Object](ctx context.Context, source Source[L], options metav1.ListOptions, sink Sink[T], resourceVersion string) (string, error) {
	began, seconds := time.Now(), int64(wait.Jitter(minWatchTimeout, 1).Seconds())
	options.ResourceVersion, options.AllowWatchBookmarks, options.TimeoutSeconds = resourceVersion, true, &seconds
	watcher, err := source.Watch(ctx, options)
	if err != nil {
		return "", err
	}
	defer watcher.Stop()

	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return "", apierrors.FromObject(event.Object)
		}
		if err := ctx.Err(); err != nil {
			return "", err
		}
		switch event.Type {
		case watch.Added, watch.Modified:
			sink.Put(event.Object.(T))
		case watch.Deleted:
			sink.Remove(event.Object.(T))
		}
		resourceVersion = event.Object.(metav1.Object).GetResourceVersion()
	}
	if time.Since(began) < minWatchDuration {
		return "", errShortWatch
	}
	return resourceVersion, ctx.Err()
}
