package reflector

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// requestTimeout is for opening a watch, and for reading one object.
	requestTimeout  = 15 * time.Second
	minWatchTimeout = 5 * time.Minute
	// catchUpPause is how long a resumed watch must be quiet to count as caught up. The server sends the events that
	// were missed at once, but does not mark their end, and its next bookmark may be a minute away.
	catchUpPause = 250 * time.Millisecond
)

var (
	errWatchEnded      = errors.New("a watch ends as soon as it is opened")
	errWatchIdle       = errors.New("a watch delivers nothing")
	errWatchUnanswered = errors.New("a watch gets no answer; a gateway may be buffering it")
)

// watch runs one watch to its end. It calls caughtUp once the watch has reached the version latest, or has nothing more
// to deliver.
func (r *Reflector) watch(ctx context.Context, source Source, latest string, caughtUp func()) (watchedFor time.Duration, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	unanswered := time.AfterFunc(requestTimeout, cancel)
	watcher, err := source.WatchWithContext(ctx, metav1.ListOptions{ResourceVersion: r.resourceVersion, AllowWatchBookmarks: true,
		TimeoutSeconds: new(int64(wait.Jitter(minWatchTimeout, 1).Seconds()))})
	if !unanswered.Stop() && err != nil {
		return 0, errWatchUnanswered
	}
	if err != nil {
		return 0, err
	}
	defer watcher.Stop()

	began := time.Now()
	err = r.receive(ctx, watcher, latest, sync.OnceFunc(caughtUp))
	if watchedFor = time.Since(began); watchedFor >= catchUpPause {
		r.readAt = time.Now()
	}
	return watchedFor, err
}

func (r *Reflector) receive(ctx context.Context, watcher watch.Interface, latest string, caughtUp func()) error {
	quiet, idle := time.NewTimer(catchUpPause), time.NewTimer(r.IdleTimeout)
	for {
		select {
		case <-quiet.C:
			caughtUp()
		case <-idle.C:
			return errWatchIdle
		case event, open := <-watcher.ResultChan():
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case !open:
				return errWatchEnded
			case event.Type == watch.Error:
				return apierrors.FromObject(event.Object)
			case event.Type == watch.Deleted:
				r.remove(event.Object)
			case event.Type != watch.Bookmark:
				r.put(event.Object)
			}
			r.resourceVersion = event.Object.(metav1.Object).GetResourceVersion()
			idle.Reset(r.IdleTimeout)
			if older(r.resourceVersion, latest) {
				quiet.Reset(catchUpPause)
			} else {
				caughtUp()
			}
		}
	}
}
