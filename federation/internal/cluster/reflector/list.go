package reflector

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

const (
	// Small pages keep memory low. Large ones are for a distant cluster, where each request costs a round trip. A
	// streaming list would not do there, because an API server compresses pages, but not watches.
	smallPage, largePage = 250, 2000
	// slowPage is how long a page must take for the next one to be large.
	slowPage    = 100 * time.Millisecond
	pageTimeout = 45 * time.Second
	// staleAfter is how long a list may take before what the sink holds counts as out of date.
	staleAfter = 10 * time.Second
)

// largePages bounds the memory that large pages take in the whole process. A list never waits for it, so that no member
// delays another.
var largePages = semaphore.NewWeighted(4)

// ErrListing is reported while a list takes long.
var ErrListing = errors.New("still listing")

// list starts a list, or continues the one that was interrupted.
func (r *Reflector) list(ctx context.Context, source Source, report func(error)) error {
	if r.nextPage == "" {
		r.finishList = r.relist()
	}
	for began, wantLarge := time.Now(), false; r.resourceVersion == ""; {
		if time.Since(began) > staleAfter {
			report(ErrListing)
		}
		var err error
		if wantLarge, err = r.readPage(ctx, source, wantLarge); err != nil {
			return err
		}
	}
	r.finishList()
	r.finishList = nil
	return nil
}

// readPage hands one page to the sink, and says whether the next should be large. client-go's pager would hold two
// pages in memory, and cannot continue after an error.
func (r *Reflector) readPage(ctx context.Context, source Source, wantLarge bool) (nextLarge bool, err error) {
	options := metav1.ListOptions{Limit: smallPage, Continue: r.nextPage}
	if wantLarge && largePages.TryAcquire(1) {
		defer largePages.Release(1)
		options.Limit = largePage
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	page, err := source.ListWithContext(ctx, options)
	if err != nil {
		return false, err
	}
	took := time.Since(began)

	listMeta, err := meta.ListAccessor(page)
	if err != nil {
		return false, err
	}
	if err := meta.EachListItem(page, func(item runtime.Object) error {
		r.put(item)
		return nil
	}); err != nil {
		return false, err
	}
	if r.nextPage, r.readAt = listMeta.GetContinue(), time.Now(); r.nextPage == "" {
		if r.resourceVersion = listMeta.GetResourceVersion(); r.resourceVersion == "" {
			return false, errors.New("the answer to a list has no resourceVersion")
		}
	}
	largeWouldTake := took * largePage / time.Duration(options.Limit)
	return took >= slowPage && largeWouldTake < pageTimeout/3, nil
}

// latestVersion asks for the cluster's present resource version, at the cost of one object.
func latestVersion(ctx context.Context, source Source) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	page, err := source.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return "", err
	}
	return meta.NewAccessor().ResourceVersion(page)
}

// older is false of versions that cannot be compared.
func older(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}
