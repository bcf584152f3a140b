package migration

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// snapshot is what a decision on a pod's move rests on.
type snapshot struct {
	// original is nil once it has gone. Where the replacement has the same name, that is whichever pod bears it.
	original, replacement *corev1.Pod
	owner                 *owner
	// siblings are all the owner's pods, as of one moment.
	siblings []corev1.Pod
	// budget is why the original may not go now. It is read only when that is due.
	budget string
	// saved is the original as it was stored before it stopped.
	saved *corev1.Pod
	// origin is read only for putting things back.
	origin       node
	uninstalling bool
}

func (s site) read(ctx context.Context, m *v1.Migration) (*snapshot, error) {
	move, method, seen := m.Status.Pod, methodOf(m), &snapshot{}
	var err error
	if move.Owner != nil {
		if seen.owner, err = s.owner(ctx, *move.Owner); err != nil {
			return nil, err
		}
	}
	if seen.owner != nil && method != byRecreating {
		if seen.siblings, err = s.pods(ctx, seen.owner.selector); err != nil {
			return nil, err
		}
		seen.siblings = slices.DeleteFunc(seen.siblings, func(pod corev1.Pod) bool { return !controlledBy(&pod, move.Owner.UID) })
	}
	if seen.original, err = s.pod(ctx, m.Spec.From.Pod); err != nil {
		return nil, err
	}
	if method == byRecreating {
		seen.replacement = seen.original
		seen.saved, err = s.saved(ctx, m)
	} else if move.Replacement != "" {
		seen.replacement, err = s.pod(ctx, move.Replacement)
	}
	if seen.original != nil && seen.original.UID != move.UID {
		seen.original = nil
	}
	switch {
	case err != nil:
	case m.Status.Failure == nil:
		seen.budget, err = s.whyNotEvict(ctx, m, seen)
	case method != bySurging:
		seen.origin, err = s.node(ctx, move.Node)
	}
	return seen, err
}

// whyNotEvict asks the member's budgets about the original, once it is due to go.
func (s site) whyNotEvict(ctx context.Context, m *v1.Migration, seen *snapshot) (string, error) {
	surges := methodOf(m) == bySurging
	switch {
	case !active(seen.original), surges && (!hasStep(m, stepAvailable) || !marked(seen.replacement)):
		return "", nil
	case surges && metav1.GetControllerOf(seen.replacement) != nil:
		return s.budgetShortfall(ctx, seen.original)
	}
	return s.evictionRefusal(ctx, seen.original)
}
