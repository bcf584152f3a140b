package scheduler

import (
	"time"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// driftMemory is the longest pause before drift is undone, and how long after that it counts toward the next pause.
const driftMemory = 10 * time.Minute

// followDrift records who changes Shoal's fields of a copy, and makes the member wait if that keeps happening.
func (p *pacing) followDrift(m *pacedMember) {
	if m.Copy == nil || m.Copy.DriftBy == "" {
		if m.drift != nil {
			forgetAt := m.drift.UndoAt.Add(driftMemory)
			if p.replanAt(forgetAt); p.passed(forgetAt) {
				m.drift = nil
			}
		}
		return
	}
	if m.drift == nil || m.drift.Serial != m.Copy.Serial {
		var earlier int32
		if m.drift != nil {
			earlier = m.drift.Count
		}
		m.drift = &v1.Drift{By: m.Copy.DriftBy, Count: earlier + 1, Serial: m.Copy.Serial,
			UndoAt: *util.Stamp(p.Now.Add(util.DriftPause(earlier, driftMemory)))}
	}
	switch {
	case p.passed(m.drift.UndoAt.Time):
	case p.edited() || m.share != int(m.last.DesiredReplicas) || m.revision != m.Copy.Revision:
		// The pause is no reason to hold back a change of plan.
		m.drift = new(*m.drift)
		m.drift.UndoAt = *util.Stamp(p.Now)
	case p.set == nil: // A set never waits, because one that was scaled in place may run another member's ordinals.
		m.waits = wait{reason: holdForDrift, until: m.drift.UndoAt.Time}
		p.replanAt(m.drift.UndoAt.Time)
	}
}
