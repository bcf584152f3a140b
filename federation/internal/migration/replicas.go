package migration

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	if delete(annotations, v1.AnnotationMove); request != nil {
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

func (r *reconciler) moveReplicas(ctx context.Context, m *v1.Migration) (decision, error) {
	w, err := getWorkload(ctx, r.live, m.Namespace, *m.Spec.Workload)
	if err != nil {
		return decision{}, err
	}
	if !hasStep(m, stepChecked) {
		return checkReplicas(ctx, r.live, m, w)
	}
	uninstalling, err := r.uninstalling(ctx, m)
	if err != nil {
		return decision{}, err
	}
	d, request := nextForReplicas(m, w, uninstalling, time.Now())
	if w == nil {
		return d, nil
	}
	return d, r.setRequest(ctx, w, request)
}

func checkReplicas(ctx context.Context, host client.Reader, m *v1.Migration, w v1.Workload) (decision, error) {
	if w == nil || w.GetDeletionTimestamp() != nil {
		return decision{}, failf(reasonNotFound, "there is no %s %s in namespace %s", m.Spec.Workload.Kind, m.Spec.Workload.Name, m.Namespace)
	}
	for _, name := range []string{m.Spec.From.Cluster, m.Spec.To.Cluster} {
		if _, err := getMember(ctx, host, name); err != nil {
			return decision{}, err
		}
	}
	if f := handsOff(w); f != nil {
		return decision{}, f
	}
	return do().as(stepChecked, "found %s, and the members %s and %s", m.Status.Subject, m.Spec.From.Cluster, m.Spec.To.Cluster), nil
}

// nextForReplicas also returns the request that the workload is to carry. The request stays until its end is recorded
// as a step, for the scheduler forgets a move whose request has gone.
func nextForReplicas(m *v1.Migration, w v1.Workload, uninstalling bool, now time.Time) (decision, *v1.MoveRequest) {
	undoing, request := m.Status.Failure != nil, requestOf(m)
	if w == nil {
		if undoing {
			return do().end(putBack, "nothing is left to put back"), nil
		}
		return fail(reasonVanished, "%s was deleted", m.Status.Subject), nil
	}
	carried := requestOn(w)
	carries := carried != nil && carried.ID == request.ID
	move := v1.MoveStatus{Phase: v1.MoveWaiting}
	if seen := w.WorkloadStatus().Move; seen != nil && seen.ID == request.ID {
		move = *seen
	}
	what := describe(m, move.Ordinals)

	switch {
	case hasStep(m, stepMoved), hasStep(m, stepUndone):
		last := m.Status.Steps[slices.IndexFunc(m.Status.Steps, func(s v1.MigrationStep) bool { return s.Name == stepMoved || s.Name == stepUndone })]
		if last.Name == stepMoved {
			return do().end(moved, "%s", last.Message), nil
		}
		return do().end(putBack, "%s", last.Message), nil
	case !undoing && !hasStep(m, stepRequested):
		// It is this Migration's turn, so any other request has lost its Migration.
		return do().as(stepRequested, "asked %s for the move", m.Status.Subject), request
	case !carries && undoing:
		return do().end(putBack, "the replicas stay where they are"), nil
	case !carries:
		return fail(reasonVanished, "the annotation %s was removed from %s", v1.AnnotationMove, m.Status.Subject), nil
	case uninstalling:
		return do().end(putBack, "Shoal is being removed, so the replicas stay where they are"), nil
	case undoing:
		return undoReplicas(m, move, now), request
	case move.Phase == v1.MoveRefused:
		return fail(reasonRefused, "%s", move.Message), request
	case move.Phase != v1.MoveWaiting && !hasStep(m, stepStarted):
		return do().as(stepStarted, "%s now has a share of %d", request.To, move.Goal), request
	case move.Phase == v1.MoveDone:
		return do().as(stepMoved, "moved %s from %s to %s", what, request.From, request.To), request
	}
	return decision{verdict: wait, message: cmp.Or(move.Message, "waiting for the workload to take up the move")}, request
}

func undoReplicas(m *v1.Migration, move v1.MoveStatus, now time.Time) decision {
	waiting := cmp.Or(move.Message, "waiting for the workload to take the move back")
	switch left := undoDeadline(m).Sub(now); {
	case move.Phase == v1.MoveRefused:
		return do().as(stepUndone, "nothing was changed")
	case move.Phase == v1.MoveUndone:
		return do().as(stepUndone, "%s", cmp.Or(move.Message, "the replicas are back in "+m.Spec.From.Cluster))
	case left > 0:
		return decision{verdict: wait, message: waiting, wake: left}
	case move.Phase == v1.MoveUndoing:
		return do().as(stepUndone, "the shares are put back, but the members have yet to follow: %s", waiting)
	}
	return do().as(stepUndone, "%s has not taken the move back; see 'shoal status %s'", m.Status.Subject, m.Spec.Workload.Name)
}

func describe(m *v1.Migration, ordinals *v1.OrdinalRange) string {
	what := "1 replica"
	switch n := ptr.Deref(m.Spec.Replicas, 1); {
	case ordinals != nil && ordinals.Count == 1:
		what = fmt.Sprintf("ordinal %d", ordinals.Start)
	case ordinals != nil:
		what = fmt.Sprintf("ordinals %d-%d", ordinals.Start, ordinals.Start+ordinals.Count-1)
	case n > 1:
		what = fmt.Sprintf("%d replicas", n)
	}
	return what + " of " + m.Spec.Workload.Name
}

// sweep removes the requests whose Migration has gone without removing them.
func (r *reconciler) sweep(ctx context.Context, namespace string) error {
	var asked []v1.Workload
	for _, list := range []client.ObjectList{&v1.FleetDeploymentList{}, &v1.FleetReplicaSetList{}, &v1.FleetStatefulSetList{}} {
		if err := r.host.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			if w := item.(v1.Workload); requestOn(w) != nil {
				asked = append(asked, w)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	if len(asked) == 0 {
		return nil
	}
	var all v1.MigrationList
	if err := r.live.List(ctx, &all, client.InNamespace(namespace)); client.IgnoreNotFound(err) != nil {
		return err
	}
	for _, w := range asked {
		id := requestOn(w).ID
		if slices.ContainsFunc(all.Items, func(m v1.Migration) bool { return string(m.UID) == id && !settled(&m) }) {
			continue
		}
		// A conflict means that the cache is behind, and its next event asks again.
		if err := r.setRequest(ctx, w, nil); err != nil && !stale(err) {
			return err
		}
	}
	return nil
}
