package scheduler

import (
	"time"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	firstDriftPause = 5 * time.Second
	// driftMemory is the longest pause before drift is undone, and how long after that it counts toward the next.
	driftMemory = 10 * time.Minute
)

// yieldsToDrift undoes a first change to Shoal's fields at once, and each that follows after a longer pause, so that
// Shoal does not fight an autoscaler in the member write for write.
func (p *plan) yieldsToDrift(s *site) bool {
	if s.drift != nil && (s.Copy == nil || s.Copy.DriftBy == "") && p.due(s.drift.UndoAt.Add(driftMemory)) {
		s.drift = nil
	}
	if s.Copy == nil || s.Copy.DriftBy == "" {
		return false
	}
	if s.drift == nil {
		s.drift = &v1.Drift{By: s.Copy.DriftBy, Count: 1, Serial: s.Copy.Serial, UndoAt: *util.Stamp(p.Now)}
	} else if s.drift.Serial != s.Copy.Serial {
		s.drift = &v1.Drift{By: s.Copy.DriftBy, Count: s.drift.Count + 1, Serial: s.Copy.Serial,
			UndoAt: *util.Stamp(p.Now.Add(util.BackOff(firstDriftPause, s.drift.Count-1, driftMemory)))}
	}
	// The pause is no reason to hold back a change of plan.
	planChanged := p.edited() || s.share != int(s.last.DesiredReplicas) || s.revision != s.Copy.Revision
	if planChanged && s.drift.UndoAt.After(p.Now) {
		s.drift = new(*s.drift)
		s.drift.UndoAt = *util.Stamp(p.Now)
	}
	if p.set != nil || p.due(s.drift.UndoAt.Time) { // A set that was scaled in place may run another member's ordinals.
		return false
	}
	s.waits = "Shoal undoes the change at " + util.FormatTime(s.drift.UndoAt.Time)
	return true
}
