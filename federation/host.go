package federation

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"shoal.dev/shoal/internal/kinds/reader"
)

// hostWatches makes the informers of the manager's cache, and knows whether they work.
type hostWatches struct {
	api rest.Interface
	// lastErrors holds, by type, the error of the last request of each informer for which that failed.
	lastErrors sync.Map
}

// newInformer reads Shoal's own kinds in all namespaces through the decoder that one bad object cannot fail.
func (h *hostWatches) newInformer(usual cache.ListerWatcher, object runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	source := cache.ToListerWatcherWithContext(usual)
	if resource := reader.ResourceOf(object); resource != "" {
		source = cache.NewListWatchFromClient(h.api, resource, metav1.NamespaceAll, fields.Everything())
	}
	record := func(err error) error {
		if key := fmt.Sprintf("%T", object); err != nil {
			h.lastErrors.Store(key, err)
		} else {
			h.lastErrors.Delete(key)
		}
		return err
	}
	return cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, options)
			return list, record(err)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := source.WatchWithContext(ctx, options)
			return events, record(err)
		},
	}, object, resync, indexers)
}

// check fails while the host cannot be read.
func (h *hostWatches) check(*http.Request) error {
	var errs []error
	for _, err := range h.lastErrors.Range {
		errs = append(errs, err.(error))
	}
	return errors.Join(errs...)
}
