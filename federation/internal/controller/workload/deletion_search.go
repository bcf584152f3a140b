package workload

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// A workload can be deleted in spite of its finalizer, and the controller can be killed before it sees that. The next
// one finds a stray without a record. It asks the host to repeat the workload's events since the stray was written.

// needsSearch is true for a stray that no record covers, until the host's events have been searched for its deletion.
func (r *deletionRecords) needsSearch(key capacity.WorkloadKey, o *protocol.Object) bool {
	_, searched := r.recent.Get(copyID(key, o.HostUID))
	return o.HostVersion != "" && !searched && r.covering(key, o) == nil
}

// search adds a record if the host still has the event of a raced deletion.
func (r *deletionRecords) search(ctx context.Context, key capacity.WorkloadKey, o *protocol.Object) error {
	last, err := r.c.host.findDeletion(ctx, key, o)
	if err != nil {
		return err
	}
	if last != nil {
		r.addIfRaced(last)
	}
	if _, known := r.recent.Get(copyID(key, o.HostUID)); !known {
		r.recent.Add(copyID(key, o.HostUID), (*protocol.DeletionRecord)(nil))
	}
	return nil
}

// findDeletion returns the last state of the workload that wrote a copy, or nil if the host has no such event. A host
// keeps events for some minutes, and a rebuilt or restored one never had them.
func (h *host) findDeletion(ctx context.Context, key capacity.WorkloadKey, o *protocol.Object) (v1.Workload, error) {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	list := kinds.OfNative(key.Kind).NewList()
	only := []client.ListOption{client.InNamespace(key.Namespace), client.MatchingFields{metav1.ObjectNameField: key.Name}}
	if err := h.live.List(ctx, list, only...); err != nil {
		return nil, err
	}
	if order, err := resourceversion.CompareResourceVersion(o.HostVersion, list.GetResourceVersion()); err != nil || order >= 0 {
		return nil, nil //nolint:nilerr // The version is not one of this host's.
	}
	events, err := h.live.Watch(ctx, list, append(only,
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: o.HostVersion, TimeoutSeconds: new(int64(1))}})...)
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if w, ok := event.Object.(v1.Workload); ok && event.Type == watch.Deleted && string(w.GetUID()) == o.HostUID {
			return w, nil
		}
	}
	return nil, ctx.Err()
}
