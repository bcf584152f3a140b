package scheduler

import (
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// steps turns the targets into what each writable member's copy should be.
func (p *plan) steps() []Step {
	if p.handsOff() {
		return nil
	}
	steps := make([]Step, 0, p.countSites(p.needsStep))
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
		step.Force = step.Force || c.DriftBy != "" || c.Adopting || p.inherits(c)
		step.Remove = s.unwanted && s.target == 0 && !c.Adopting
		step.AfterStatus = s.update != nil && c.Revision != s.revision
		var retry bool
		step.QuotaRetry, retry = p.retryAfterQuota(s)
		step.Force = step.Force || retry
	} else if s.unwanted && !s.inDoubt {
		step.Remove = true // Only placeholders are left.
	}
	if s.update != nil {
		step.MaxUnavailable = s.update.MaxUnavailable
	}

	if s.count == 0 && slices.Contains(s.LostRevisions, step.Revision) {
		step.Revision = p.Revision // Nothing runs here that could be kept instead.
	}
	startsPods := s.Copy == nil || s.target > s.count || step.Revision != s.Copy.Revision
	step.AfterDependencies = startsPods && !step.Shrinks

	record := step.Shrinks
	if p.set != nil {
		record = p.describeOrdinals(s, &step)
		step.DeletePod = p.stuckPod(s)
	}
	if record {
		lowest := min(s.target, s.count)
		if s.inDoubt {
			lowest = min(lowest, s.low)
		}
		s.write = &v1.RecordedWrite{Serial: step.Serial, Replicas: int32(lowest)}
		step.AfterStatus = true
	}
	if s.recordRegrowth() {
		step.AfterStatus = true
	}
	step.Serial++
	return step
}
