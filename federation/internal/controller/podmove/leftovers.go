package podmove

import (
	"fmt"
	"time"

	"shoal.dev/shoal/federation/internal/controller/migration/move"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// LimitUndo takes the result with which an undo waits, and keeps it from waiting for ever. It updates m's
// status.leftovers.
func (mv *Mover) LimitUndo(m *v1.Migration, waiting move.Result) (result move.Result) {
	view, joined := mv.fleet.View(m.Spec.From.Cluster)
	usable := joined && checkMember(view.Cluster, m.Namespace) == nil && (view.Connection != nil || view.Reason == v1.MemberSyncing)
	result, m.Status.Leftovers = limitUndo(m, waiting, usable, time.Now())
	return result
}

// limitUndo reports leftovers once the undo is overdue, which marks the Migration as Failed. The undo goes on unless the
// Migration has been deleted.
func limitUndo(m *v1.Migration, waiting move.Result, memberUsable bool, now time.Time) (result move.Result, leftovers string) {
	deadline := move.UndoDeadline(m)
	if !memberUsable {
		deadline = now
		if m.DeletionTimestamp != nil {
			deadline = m.DeletionTimestamp.Add(move.MinUndoTimeout)
		}
	}
	if now.Before(deadline) {
		return waiting.RequeueWithin(deadline.Sub(now)), m.Status.Leftovers
	}
	if waiting.Message == "" {
		return waiting, m.Status.Leftovers // A wait without a message is too short to report.
	}
	leftovers = fmt.Sprintf("%s may still have %s (%s)", m.Spec.From.Cluster, methodOf(m).leftovers(m), waiting.Message)
	if m.DeletionTimestamp != nil {
		return move.End(move.Undone, "gave up putting things back: %s", leftovers), ""
	}
	return waiting, leftovers
}
