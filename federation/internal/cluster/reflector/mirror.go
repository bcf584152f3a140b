// Package reflector follows one resource of a cluster into a sink.
//
// An informer would not do for members: it keeps whole objects, at least during its first list, and it hides a broken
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
	pageSize    = 250
	pageTimeout = time.Minute
	watchFor    = 5 * time.Minute
	// staleAfter is how long a list may take before what the sink holds counts as out of date.
	staleAfter   = 10 * time.Second
	firstRetry   = 100 * time.Millisecond
	longestRetry = 5 * time.Second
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
	for pause := firstRetry; ctx.Err() == nil; {
		began := time.Now()
		version, err := list(ctx, source, options, sink, report)
		if err == nil {
			report(nil)
		}
		for err == nil {
			version, err = watchOnce(ctx, source, options, sink, version)
		}
		if ctx.Err() != nil {
			return
		}
		if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) && !errors.Is(err, errCutShort) {
			report(err)
		}
		if time.Since(began) > longestRetry {
			pause = firstRetry
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait.Jitter(pause, 0.5)):
		}
		pause = min(2*pause, longestRetry)
	}
}

// list hands each page to the sink as it comes, so that no more than one is ever in memory.
func list[T, L runtime.Object](ctx context.Context, source Source[L], options metav1.ListOptions, sink Sink[T], report func(error)) (version string, err error) {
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
		about, err := meta.ListAccessor(page)
		if err != nil {
			return "", err
		}
		options.Continue = about.GetContinue()
		if options.Continue == "" {
			done()
			return about.GetResourceVersion(), nil
		}
		if time.Since(began) > staleAfter {
			report(ErrListing)
		}
	}
}

// errCutShort stands for a watch that ended at once. client-go returns one for some network errors; a list will tell.
var errCutShort = errors.New("the watch ended at once")

// watchOnce returns the version from which to start the next.
func watchOnce[T, L runtime.Object](ctx context.Context, source Source[L], options metav1.ListOptions, sink Sink[T], version string) (string, error) {
	began, seconds := time.Now(), int64(wait.Jitter(watchFor, 1).Seconds())
	options.ResourceVersion, options.AllowWatchBookmarks, options.TimeoutSeconds = version, true, &seconds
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
		version = event.Object.(metav1.Object).GetResourceVersion()
	}
	if time.Since(began) < time.Second {
		return "", errCutShort
	}
	return version, ctx.Err()
}
