package capacity

import (
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// rejectionGap is the longest pause within one run of rejections. A controller replaces a rejected pod at once.
const rejectionGap = time.Minute

// rejection is a run of one owner's pods that kubelets have rejected or evicted. Such a pod is Failed, and its
// replacement starts afresh, so no pod that is still there shows for how long that has gone on.
type rejection struct {
	since, last time.Time
	// created is the creation time of the last rejected pod.
	created      time.Time
	reason, text string
}

func (r rejection) lasts(now time.Time) bool { return now.Sub(r.last) < rejectionGap }

// recordRejection takes a pod that has just failed.
func (c *Cache) recordRejection(owner WorkloadKey, object *corev1.Pod) {
	now, status := c.now(), &object.Status
	if owner.Kind == "" || status.Reason == "" || object.DeletionTimestamp != nil {
		return
	}
	r, found := c.rejections[owner]
	if !found || !r.lasts(now) {
		maps.DeleteFunc(c.rejections, func(_ WorkloadKey, r rejection) bool { return !r.lasts(now) })
		r = rejection{since: now}
	}
	if r.reason != status.Reason {
		// The text names no pod, so that the status does not change with each rejection.
		r.reason, r.text = status.Reason, truncate(fmt.Sprintf("the kubelet rejects or evicts its pods: %s: %s", status.Reason, status.Message))
		c.podsChanged(owner)
	}
	r.last, r.created = now, object.CreationTimestamp.Time
	c.rejections[owner] = r
}

// recordReady ends a run of rejections when a replacement has become Ready.
func (c *Cache) recordReady(owner WorkloadKey, object *corev1.Pod) {
	if r, found := c.rejections[owner]; found && !object.CreationTimestamp.Time.Before(r.created) {
		delete(c.rejections, owner)
	}
}
