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

// deletionBatch collects the pending deletions of one member, so that concurrent ones share a status update.
type deletionBatch struct {
	writing sync.Mutex
	mu      sync.Mutex
	// waiting maps each workload's UID to whether its copies keep running.
	waiting map[types.UID]bool
}

// AddPendingDeletion records in a member's status that a workload is gone, and returns once that is stored.
func (c *Controller) AddPendingDeletion(ctx context.Context, name string, uid types.UID, orphan bool) error {
	c.mu.Lock()
	state := c.states[name]
	c.mu.Unlock()
	if state == nil {
		return nil
	}
	b := &state.deletions
	b.mu.Lock()
	if b.waiting == nil {
		b.waiting = map[types.UID]bool{}
	}
	b.waiting[uid] = orphan
	b.mu.Unlock()

	b.writing.Lock()
	defer b.writing.Unlock()
	b.mu.Lock()
	batch := maps.Clone(b.waiting)
	b.mu.Unlock()
	inBatch := func(uid types.UID) bool {
		_, listed := batch[uid]
		return listed
	}
	if !inBatch(uid) {
		return nil // Another call has written it meanwhile.
	}
	err := c.patchStatus(ctx, name, func(status *v1.MemberClusterStatus) {
		removePending(status, inBatch)
		for _, uid := range slices.Sorted(maps.Keys(batch)) {
			if batch[uid] {
				status.PendingOrphans = append(status.PendingOrphans, uid)
			} else {
				status.PendingDeletions = append(status.PendingDeletions, uid)
			}
		}
	})
	if err == nil {
		b.mu.Lock()
		maps.DeleteFunc(b.waiting, func(uid types.UID, _ bool) bool { return inBatch(uid) })
		b.mu.Unlock()
	}
	return err
}

// RemovePendingDeletions drops the records of deletions that have been carried out.
func (c *Controller) RemovePendingDeletions(ctx context.Context, name string, done func(types.UID) bool) error {
	return c.patchStatus(ctx, name, func(status *v1.MemberClusterStatus) { removePending(status, done) })
}

func removePending(status *v1.MemberClusterStatus, which func(types.UID) bool) {
	status.PendingDeletions = slices.DeleteFunc(status.PendingDeletions, which)
	status.PendingOrphans = slices.DeleteFunc(status.PendingOrphans, which)
}

func (c *Controller) patchStatus(ctx context.Context, name string, edit func(*v1.MemberClusterStatus)) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		member := &v1.MemberCluster{}
		if err := c.live.Get(ctx, types.NamespacedName{Name: name}, member); err != nil {
			return err
		}
		next := member.DeepCopy()
		edit(&next.Status)
		if equality.Semantic.DeepEqual(&next.Status, &member.Status) {
			return nil
		}
		return c.client.Status().Patch(ctx, next, client.MergeFromWithOptions(member, client.MergeFromWithOptimisticLock{}))
	}))
}
