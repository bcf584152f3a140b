package migration

import (
	"cmp"
	"context"
	"time"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds/reader"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func (r *reconciler) moveReplicas(ctx context.Context, m *v1.Migration) (decision, error) {
	w, err := reader.GetWorkload(ctx, r.live, m.Namespace, *m.Spec.Workload)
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
	for _, step := range m.Status.Steps {
		switch step.Name {
		case stepMoved:
			return do().end(moved, "%s", step.Message), nil
		case stepUndone:
			return do().end(putBack, "%s", step.Message), nil
		}
	}
	switch {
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
		return do().as(stepMoved, "moved %s from %s to %s", describeReplicas(m, move.Ordinals), request.From, request.To), request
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

func describeReplicas(m *v1.Migration, ordinals *v1.OrdinalRange) string {
	what := util.Pluralize(ptr.Deref(m.Spec.Replicas, 1), "replica")
	if ordinals != nil {
		what = util.FormatOrdinals(ordinals.Start, ordinals.Count)
	}
	return what + " of " + m.Spec.Workload.Name
}
