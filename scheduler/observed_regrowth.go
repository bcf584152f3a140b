package scheduler

import (
	"time"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// A member's controller deletes the pods that it has picked for a shrink, even if the count is raised again meanwhile.
// Until it has, they look like any other. So a copy that grows before a shrink has ended, a regrowth, is counted on for
// no more replicas than the shrink would have left.

// regrowthTimeout outlasts one sync of a ReplicaSet's controller, which deletes up to 500 pods at 20 a second.
const regrowthTimeout = 30 * time.Second

// followRegrowth forgets the shrink once its pods are seen to have stopped, or have had the time to.
func (p *observation) followRegrowth(m *observedMember) {
	if m.raisedByDrift() {
		m.regrowth = &v1.Regrowth{From: int32(m.notPickedForDeletion(int(m.recordedWrite.Replicas)))}
	}
	switch r := m.regrowth; {
	case r == nil:
	case m.Copy == nil:
		m.regrowth = nil
	case !m.Copy.Observed:
	case m.replicas <= int(r.From):
		if !m.stillShrinking() { // Otherwise the growth may be on its way.
			m.regrowth = nil
		}
	case m.Copy.Total <= r.From, r.Until != nil && p.passed(r.Until.Time):
		m.regrowth = nil
	default:
		if r.Until == nil {
			m.regrowth = &v1.Regrowth{From: r.From, Until: util.Stamp(p.Now.Add(regrowthTimeout))}
		}
		p.replanAt(m.regrowth.Until.Time)
	}
}

// stillShrinking is true for a copy with more pods than its count.
func (m *observedMember) stillShrinking() bool {
	return m.Copy != nil && int(max(m.Copy.Total, m.Pods.Bound)) > m.replicas
}

// raisedByDrift is true when someone else has just set a count above that of Shoal's last write, a recorded one.
func (m *observedMember) raisedByDrift() bool {
	w := m.recordedWrite
	return m.Copy != nil && m.Copy.DriftBy != "" && m.replicas != int(m.last.Replicas) &&
		w != nil && m.Copy.Serial == w.Serial+1 && m.replicas > int(w.Replicas)
}

// notPickedForDeletion is how many of so many pods no earlier shrink can still take.
func (m *observedMember) notPickedForDeletion(pods int) int {
	if m.regrowth == nil {
		return pods
	}
	return min(pods, int(m.regrowth.From))
}
