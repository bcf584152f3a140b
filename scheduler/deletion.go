package scheduler

import (
	"slices"
	"time"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/ownership"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// deletionTimeout is how long a member may hold a deletion up. After that the deletion is recorded for later.
	deletionTimeout = 45 * time.Second
	// firstReadTimeout gives the members the time to be read after a restart, however old the deletion is.
	firstReadTimeout = 10 * time.Second
)

// DeletionInput is all that PlanDeletion knows.
type DeletionInput struct {
	Now time.Time
	// Workload has a deletion timestamp.
	Workload v1.Workload
	// Orphan is true when the copies are to keep running.
	Orphan bool
	// StartedAt is when this process began to act on the deletion.
	StartedAt time.Time
	Members   []DeletionMember
}

// DeletionMember is what is known of one member. Objects and the writes mean nothing unless it is Answering.
type DeletionMember struct {
	Cluster *v1.MemberCluster
	Contact Contact
	// Objects are the objects with Shoal's marks that have the name of the workload's copy or of its placeholders.
	Objects []ManagedObject
	// WriteInFlight is true while a write to either is under way, and OutcomeUnknown when one to the copy may yet take effect.
	WriteInFlight, OutcomeUnknown bool
}

// ManagedObject is an object in a member that has Shoal's marks.
type ManagedObject struct {
	Placeholders   bool
	HostUID        string
	HostGeneration int64
	// Terminating is true once the object is being deleted.
	Terminating bool
	// OfDeletedWorkload is true for an object whose deletion is already recorded in the MemberCluster.
	OfDeletedWorkload bool
}

// DeletionDecision is what PlanDeletion makes of a DeletionInput.
type DeletionDecision struct {
	// Suspended is true when spec.suspend holds the deletion up. Nothing is to be done then.
	Suspended bool
	// LeavesCopies is true when the copies are another host object's now. The workload may go, and nothing is recorded.
	LeavesCopies bool
	Steps        []DeletionStep
	// WakeAt is when to plan again if nothing happens. If it is zero, the workload may go once Deferred is recorded.
	WakeAt time.Time
	// Deferred names the members whose MemberCluster must record the deletion, because it cannot be done now.
	Deferred []string
}

// DeletionStep deletes or orphans one object.
type DeletionStep struct {
	Member       string
	Placeholders bool
	// Orphan takes the marks off the object, and does not delete it.
	Orphan bool
}

// PlanDeletion decides what becomes of a deleted workload's objects in the members.
func PlanDeletion(in DeletionInput) (decision DeletionDecision) {
	w := in.Workload
	if w.WorkloadSpec().Suspend && !in.Orphan && w.WorkloadStatus().Frozen == nil {
		return DeletionDecision{Suspended: true}
	}
	lineage := ownership.LineageOf(w)
	if ownership.IsFrozen(w) || slices.ContainsFunc(in.Members, func(m DeletionMember) bool { return m.hasCopyOfOther(lineage) }) {
		return DeletionDecision{LeavesCopies: true}
	}

	deadline := w.GetDeletionTimestamp().Add(deletionTimeout)
	if soonest := in.StartedAt.Add(firstReadTimeout); deadline.Before(soonest) {
		deadline = soonest
	}
	overdue, candidate := !in.Now.Before(deadline), kinds.Candidates(w)
	for _, m := range in.Members {
		name := m.Cluster.Name
		var waits, unfinished bool
		if m.Contact == Answering {
			steps := m.deletionSteps(lineage, in.Orphan)
			unfinished = len(steps) > 0 || m.WriteInFlight
			if waits = unfinished && !overdue && !m.Cluster.Spec.Suspend; waits {
				decision.Steps = append(decision.Steps, steps...)
			}
			unfinished = unfinished || m.OutcomeUnknown
		} else {
			unfinished = candidate(m.Cluster) || kinds.Share(w.WorkloadStatus(), name) != nil
			waits = unfinished && !overdue && m.Contact == Connecting
		}
		if waits {
			decision.WakeAt = util.Earliest(decision.WakeAt, deadline)
		} else if unfinished {
			decision.Deferred = append(decision.Deferred, name)
		}
	}
	return decision
}

func (m DeletionMember) hasCopyOfOther(lineage ownership.Lineage) bool {
	return m.Contact == Answering && slices.ContainsFunc(m.Objects, func(o ManagedObject) bool {
		return !o.Placeholders && !o.OfDeletedWorkload && !lineage.Owns(o.HostUID, o.HostGeneration)
	})
}

// deletionSteps never orphans placeholders, because they serve no traffic.
func (m DeletionMember) deletionSteps(lineage ownership.Lineage, orphan bool) (steps []DeletionStep) {
	for _, o := range m.Objects {
		if !o.Terminating && lineage.Owns(o.HostUID, o.HostGeneration) {
			steps = append(steps, DeletionStep{Member: m.Cluster.Name, Placeholders: o.Placeholders, Orphan: orphan && !o.Placeholders})
		}
	}
	return steps
}
