package membercluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// graves gathers the deletions to be recorded for one member, so that many at once take few writes.
type graves struct {
	writing sync.Mutex
	mu      sync.Mutex
	// waiting maps each workload's UID to whether its copies keep running.
	waiting map[types.UID]bool
}

// AddPendingDeletion records in a member's status that a workload is gone, and returns once that is stored.
func (r *Controller) AddPendingDeletion(ctx context.Context, name string, uid types.UID, orphan bool) error {
	r.mu.Lock()
	e := r.entries[name]
	r.mu.Unlock()
	if e == nil {
		return nil
	}
	g := &e.graves
	g.mu.Lock()
	if g.waiting == nil {
		g.waiting = map[types.UID]bool{}
	}
	g.waiting[uid] = orphan
	g.mu.Unlock()

	g.writing.Lock()
	defer g.writing.Unlock()
	g.mu.Lock()
	batch := maps.Clone(g.waiting)
	g.mu.Unlock()
	inBatch := func(uid types.UID) bool {
		_, listed := batch[uid]
		return listed
	}
	if !inBatch(uid) {
		return nil // Another call has written it meanwhile.
	}
	err := r.editStatus(ctx, name, func(status *v1.MemberClusterStatus) {
		forget(status, inBatch)
		for _, uid := range slices.Sorted(maps.Keys(batch)) {
			if batch[uid] {
				status.PendingOrphans = append(status.PendingOrphans, uid)
			} else {
				status.PendingDeletions = append(status.PendingDeletions, uid)
			}
		}
	})
	if err == nil {
		g.mu.Lock()
		maps.DeleteFunc(g.waiting, func(uid types.UID, _ bool) bool { return inBatch(uid) })
		g.mu.Unlock()
	}
	return err
}

// RemovePendingDeletions drops the records of deletions that have been carried out.
func (r *Controller) RemovePendingDeletions(ctx context.Context, name string, done func(types.UID) bool) error {
	return r.editStatus(ctx, name, func(status *v1.MemberClusterStatus) { forget(status, done) })
}

func forget(status *v1.MemberClusterStatus, which func(types.UID) bool) {
	status.PendingDeletions = slices.DeleteFunc(status.PendingDeletions, which)
	status.PendingOrphans = slices.DeleteFunc(status.PendingOrphans, which)
}

func (r *Controller) editStatus(ctx context.Context, name string, edit func(*v1.MemberClusterStatus)) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		cluster := &v1.MemberCluster{}
		if err := r.live.Get(ctx, types.NamespacedName{Name: name}, cluster); err != nil {
			return err
		}
		next := cluster.DeepCopy()
		edit(&next.Status)
		if equality.Semantic.DeepEqual(&next.Status, &cluster.Status) {
			return nil
		}
		return r.client.Status().Patch(ctx, next, client.MergeFromWithOptions(cluster, client.MergeFromWithOptimisticLock{}))
	}))
}
