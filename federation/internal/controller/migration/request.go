package migration

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds/reader"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// requestOn returns nil for a workload without a request. One that does not parse has no ID.
func requestOn(workload client.Object) *v1.MoveRequest {
	text, found := workload.GetAnnotations()[v1.AnnotationMove]
	if !found {
		return nil
	}
	request := &v1.MoveRequest{}
	if json.Unmarshal([]byte(text), request) != nil {
		return &v1.MoveRequest{}
	}
	return request
}

// withRequest returns a copy of the workload with the request, or with none for nil.
func withRequest(w v1.Workload, request *v1.MoveRequest) v1.Workload {
	w = w.DeepCopyObject().(v1.Workload)
	annotations := w.GetAnnotations()
	delete(annotations, v1.AnnotationMove)
	if request != nil {
		if annotations == nil {
			annotations = map[string]string{}
		}
		text, _ := json.Marshal(request) // It has only strings, numbers and booleans.
		annotations[v1.AnnotationMove] = string(text)
	}
	w.SetAnnotations(annotations)
	return w
}

func requestOf(m *v1.Migration) *v1.MoveRequest {
	return &v1.MoveRequest{ID: string(m.UID), From: m.Spec.From.Cluster, To: m.Spec.To.Cluster,
		Replicas: ptr.Deref(m.Spec.Replicas, 1), StopFirst: m.Spec.Strategy == v1.StopFirst, Undo: m.Status.Failure != nil}
}

func (r *reconciler) setRequest(ctx context.Context, w v1.Workload, request *v1.MoveRequest) error {
	if ptr.Equal(requestOn(w), request) {
		return nil
	}
	return r.host.Patch(ctx, withRequest(w, request), client.MergeFromWithOptions(w, client.MergeFromWithOptimisticLock{}))
}

// removeOrphanedRequests removes the requests whose Migration has gone without removing them.
func (r *reconciler) removeOrphanedRequests(ctx context.Context, namespace string) error {
	workloads, err := reader.ListWorkloads(ctx, r.host, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	requested := slices.DeleteFunc(workloads, func(w v1.Workload) bool { return requestOn(w) == nil })
	if len(requested) == 0 {
		return nil
	}
	var all v1.MigrationList
	if err := r.live.List(ctx, &all, client.InNamespace(namespace)); client.IgnoreNotFound(err) != nil {
		return err
	}
	for _, w := range requested {
		id := requestOn(w).ID
		if slices.ContainsFunc(all.Items, func(m v1.Migration) bool { return string(m.UID) == id && !cleanedUp(&m) }) {
			continue
		}
		// A conflict means that the cache is behind, and its next event leads here again.
		if err := r.setRequest(ctx, w, nil); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}
