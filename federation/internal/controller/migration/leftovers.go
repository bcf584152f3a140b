package migration

import (
	"fmt"
	"time"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// boundUndo keeps a failed move from waiting for ever to put things back.
func (r *reconciler) boundUndo(m *v1.Migration, d decision) decision {
	if m.Spec.Workload != nil {
		return d
	}
	view, _ := r.fleet.View(m.Spec.From.Cluster)
	usable := view.Member != nil && closedTo(view.Cluster, m.Namespace) == nil && (view.Connection != nil || view.Reason == v1.MemberSyncing)
	d, m.Status.Leftovers = boundPodUndo(m, d, usable, time.Now())
	return d
}

// boundPodUndo lets a move fail without having put things back, and returns what is left. Only a deleted Migration
// stops trying.
func boundPodUndo(m *v1.Migration, d decision, memberUsable bool, now time.Time) (decision, string) {
	deadline := undoDeadline(m)
	if !memberUsable {
		deadline = now
		if m.DeletionTimestamp != nil {
			deadline = m.DeletionTimestamp.Add(shortestUndo)
		}
	}
	if now.Before(deadline) {
		return d.atMost(deadline.Sub(now)), m.Status.Leftovers
	}
	if d.message == "" {
		return d, m.Status.Leftovers // A wait too short to mention.
	}
	left := fmt.Sprintf("%s may still have %s (%s)", m.Spec.From.Cluster, traces(m), d.message)
	if m.DeletionTimestamp != nil {
		return do().end(putBack, "gave up putting things back: %s", left), ""
	}
	return d, left
}

// traces lists what a move makes in a member.
func traces(m *v1.Migration) string {
	move := m.Status.Pod
	switch methodOf(m) {
	case byRecreating:
		return fmt.Sprintf("the finalizer %s on pod %s, and Secret %s", mark, m.Spec.From.Pod, savedName(m))
	case byGating:
		text := fmt.Sprintf("the scheduling gate %s on %s %s and its pods", mark, move.Owner.Kind, move.Owner.Name)
		if move.Owner.Deployment != "" && !move.Owner.Paused {
			text += ", and Deployment " + move.Owner.Deployment + " paused"
		}
		return text
	}
	return fmt.Sprintf("pod %s beside %s", move.Replacement, m.Spec.From.Pod)
}
