package dependency

import (
	"time"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/util"
)

const (
	// lateAfter is how long an object may take to reach a member before the status says so.
	lateAfter = 10 * time.Second
	// maxNotes keeps a status short.
	maxNotes = 4
)

// Report is the answer to a declaration. A member that it leaves out is ready.
type Report struct {
	Warnings []string
	Members  map[string]Arrival
	// Provisional is true while objects are being reconciled for the first time. Warnings and notes may be missing.
	Provisional bool
}

// Arrival is the status of a workload's dependencies in one member.
type Arrival struct {
	// Ready is true when the pods of the first revision have nothing to wait for.
	Ready bool
	// Note says, for the status, which objects are late, were refused, or are the member's own.
	Note string
	// Refusal is the part of Note that keeps the member from being Ready until someone acts there.
	Refusal string
	// Failure is the part of Note that keeps the member from being Ready, but may pass by itself.
	Failure string
	// Blocked is true if the member is not Ready for any other reason than that objects are on their way.
	Blocked bool
}

func (m *memberDeclaration) addTo(report *Report, view cluster.View) {
	var notes, late, refusals, failures []string
	var waiting, blocked bool
	if m.application != "" && m.worker.controller.companions.pending() {
		waiting, report.Provisional = true, true
	}
	report.Warnings = append(report.Warnings, m.warnings...)
	for _, n := range m.needs {
		if n.warning != "" {
			report.Warnings = append(report.Warnings, n.warning)
		}
		if n.note != "" {
			notes = append(notes, n.note)
		}
		essential := n.current && !podsRunWithout(n.kind)
		switch {
		case !essential || !n.blocks || n.note == "": // Without a note the cause is on the host, and the same for all members.
		case n.passing:
			failures = append(failures, n.note)
		default:
			refusals = append(refusals, n.note)
		}
		switch {
		case n.reconciled:
			blocked = blocked || essential && n.blocks
		case time.Since(n.since) < lateAfter:
			waiting = waiting || n.current
			report.Provisional = true
		default:
			waiting = waiting || essential
			late = append(late, n.String())
		}
	}
	if len(late) > 0 {
		note := "waiting for " + util.JoinList(late, maxNotes)
		notes, failures = append(notes, note), append(failures, note)
	}
	ready := !waiting && !blocked
	if !ready {
		// A copy that has this revision got it after its dependencies, so scaling it need not wait for a reconcile.
		c := view.Objects.Get(m.workload)
		ready = c != nil && c.Managed && c.Revision == m.revisions[0].name && (c.Replicas > 0 || !blocked)
	}
	if ready && len(notes) == 0 {
		return
	}
	arrival := Arrival{Ready: ready, Note: util.JoinClauses(notes, maxNotes)}
	if !ready {
		arrival.Refusal, arrival.Failure = util.JoinClauses(refusals, maxNotes), util.JoinClauses(failures, maxNotes)
		arrival.Blocked = blocked || len(late) > 0
	}
	if report.Members == nil {
		report.Members = map[string]Arrival{}
	}
	report.Members[view.Name] = arrival
}
