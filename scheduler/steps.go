package scheduler

import (
	"fmt"
	"time"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	firstDriftPause = 5 * time.Second
	// driftMemory is the longest pause before drift is undone, and how long after that it counts toward the next.
	driftMemory = 10 * time.Minute
)

// steps turns the targets into what each writable member's copy should be.
func (p *plan) steps() []Step {
	if p.handsOff() {
		return nil
	}
	steps := make([]Step, 0, len(p.sites))
	for _, s := range p.sites {
		if s.writable && p.needsStep(s) && !p.yieldsToDrift(s) {
			steps = append(steps, p.step(s))
		}
	}
	return steps
}

// needsStep is false for a member that has no copy and needs none yet.
func (p *plan) needsStep(s *site) bool {
	standsBy := s.standing == open && s.entry.Standby != nil
	return s.Copy != nil || s.target > 0 || s.startsEmpty || s.inDoubt || standsBy || s.Placeholders.Replicas > 0
}

func (p *plan) step(s *site) Step {
	step := Step{
		Member:       s.name,
		Revision:     s.revision,
		Replicas:     int32(s.target),
		Placeholders: int32(s.placeholders),
		Shrinks:      s.target < s.count,
		Force:        s.inDoubt,
	}
	if s.write != nil {
		step.Serial = s.write.Serial
	}
	if c := s.Copy; c != nil {
		step.Serial = max(step.Serial, c.Serial)
		step.Force = step.Force || c.DriftBy != "" || c.Adopting || c.HostUID != string(p.Workload.GetUID()) ||
			c.HostGeneration <= p.generation-p.Workload.GetGeneration()
		step.Remove = s.unwanted && s.target == 0 && !c.Adopting
		step.AfterStatus = s.update != nil && c.Revision != s.revision
	} else if s.unwanted && !s.inDoubt {
		step.Remove = true // Only placeholders are left.
	}
	if s.update != nil {
		step.MaxUnavailable = s.update.MaxUnavailable
	}

	record := step.Shrinks
	if p.set != nil {
		record = p.describeOrdinals(s, &step)
	}
	if record {
		lowest := min(s.target, s.count)
		if s.inDoubt {
			lowest = min(lowest, s.low)
		}
		s.write = &v1.RecordedWrite{Serial: step.Serial, Replicas: int32(lowest)}
		step.AfterStatus = true
	}
	step.Serial++
	return step
}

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
		s.drift = &v1.Drift{By: s.Copy.DriftBy, Count: 1, Serial: s.Copy.Serial, UndoAt: *stamp(p.Now)}
	} else if s.drift.Serial != s.Copy.Serial {
		s.drift = &v1.Drift{By: s.Copy.DriftBy, Count: s.drift.Count + 1, Serial: s.Copy.Serial,
			UndoAt: *stamp(p.Now.Add(backOff(firstDriftPause, s.drift.Count-1, driftMemory)))}
	}
	if p.edited() || s.share != int(s.last.DesiredReplicas) || s.revision != s.Copy.Revision {
		// The pause is no reason to hold back a change of plan.
		if s.drift.UndoAt.After(p.Now) {
			s.drift = &v1.Drift{By: s.drift.By, Count: s.drift.Count, Serial: s.drift.Serial, UndoAt: *stamp(p.Now)}
		}
	}
	if p.set != nil || p.due(s.drift.UndoAt.Time) { // A set that was scaled in place may run another member's ordinals.
		return false
	}
	s.waits = fmt.Sprintf("Shoal undoes the change at %s", clock(s.drift.UndoAt.Time))
	return true
}
