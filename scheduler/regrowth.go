package scheduler

import (
	"time"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// regrowthDoubt outlasts one turn of a ReplicaSet's controller, which deletes up to 500 pods at 20 a second.
const regrowthDoubt = 30 * time.Second

// stillShrinking is true for a copy with more pods than its count. Its controller may have picked some to delete, and
// then deletes them even if the count is raised again. Until it has, they look like any other.
func (s *site) stillShrinking() bool {
	return s.Copy != nil && int(max(s.Copy.Total, s.Pods.Bound)) > s.count
}

// recordRegrowth reports whether the site is to grow before a shrink has ended, and if so remembers from what count.
func (s *site) recordRegrowth() bool {
	if s.target <= s.count || !s.stillShrinking() {
		return false
	}
	s.regrowth = &v1.Regrowth{From: int32(s.undoomed(s.count))}
	return true
}

// raisedByDrift is true when someone else has just set a count above that of Shoal's last write, a recorded one.
func (s *site) raisedByDrift() bool {
	return s.Copy != nil && s.Copy.DriftBy != "" && s.count != int(s.last.Replicas) &&
		s.write != nil && s.Copy.Serial == s.write.Serial+1 && s.count > int(s.write.Replicas)
}

// followRegrowth forgets the shrink once its pods are seen to have stopped, or have had the time to.
func (p *plan) followRegrowth(s *site) {
	if s.raisedByDrift() {
		s.regrowth = &v1.Regrowth{From: int32(s.undoomed(int(s.write.Replicas)))}
	}
	switch r := s.regrowth; {
	case r == nil:
	case s.Copy == nil:
		s.regrowth = nil
	case !s.Copy.Observed:
	case s.count <= int(r.From):
		if !s.stillShrinking() { // Else the growth may be on its way.
			s.regrowth = nil
		}
	case s.Copy.Total <= r.From, r.Until != nil && p.due(r.Until.Time):
		s.regrowth = nil
	case r.Until == nil:
		s.regrowth = &v1.Regrowth{From: r.From, Until: util.Stamp(p.Now.Add(regrowthDoubt))}
		p.wakeBy(s.regrowth.Until.Time)
	}
}

// undoomed is how many of a count's pods no earlier shrink can still take.
func (s *site) undoomed(count int) int {
	if s.regrowth == nil {
		return count
	}
	return min(count, int(s.regrowth.From))
}
