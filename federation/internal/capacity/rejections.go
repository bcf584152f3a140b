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
	// created is when the last of the pods was.
	created      time.Time
	reason, text string
}

func (r rejection) lasts(now time.Time) bool { return now.Sub(r.last) < rejectionGap }

// noteRejection takes a pod that has just failed.
func (l *Cache) noteRejection(owner WorkloadKey, object *corev1.Pod) {
	now, status := l.now(), &object.Status
	if owner.Kind == "" || status.Reason == "" || object.DeletionTimestamp != nil {
		return
	}
	r, found := l.rejections[owner]
	if !found || !r.lasts(now) {
		maps.DeleteFunc(l.rejections, func(_ WorkloadKey, r rejection) bool { return !r.lasts(now) })
		r = rejection{since: now}
	}
	if r.reason != status.Reason {
		// It names no pod, so that the status does not change with each.
		r.reason, r.text = status.Reason, clip(fmt.Sprintf("the kubelet rejects or evicts its pods: %s: %s", status.Reason, status.Message))
		l.podsChanged(owner)
	}
	r.last, r.created = now, object.CreationTimestamp.Time
	l.rejections[owner] = r
}

// noteReady ends a run of rejections when a replacement has become Ready.
func (l *Cache) noteReady(owner WorkloadKey, object *corev1.Pod) {
	if r, found := l.rejections[owner]; found && !object.CreationTimestamp.Time.Before(r.created) {
		delete(l.rejections, owner)
	}
}
