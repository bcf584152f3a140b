package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// readOrdinals finds which ordinals each member was given, and which may be running there.
func (p *allocation) readOrdinals() {
	for _, m := range p.members {
		m.ordinals, m.occupied = rangeOf(m.last.Ordinals), m.mayRun()
		m.restored = p.wasRestored(m)
	}
	outdated := p.recordOutdated()
	for _, m := range p.members {
		if outdated && m.readable {
			if m.Conflict == "" {
				m.ordinals = m.running()
			}
			m.ordinals = m.ordinals.intersect(m.occupied)
		}
	}
	if p.layout.pinsOrdinals() {
		p.checkOrdinalsSafe(outdated)
	}
}

func (p *allocation) checkOrdinalsSafe(recordOutdated bool) {
	for _, m := range p.members {
		if !m.readable && !m.fenced && m.reason != v1.ReasonRemoved && (recordOutdated || p.mayRunUnrecorded(m)) {
			p.ordinalsUnsafe = fmt.Sprintf("%s has not been read yet, and may run ordinals of this set; fence it if it is gone", m.name)
		}
	}
	holders := p.holders()
	for i := 1; i < len(holders); i++ {
		if a, b := holders[i-1], holders[i]; a.ordinals.end > b.ordinals.start {
			p.ordinalsUnsafe = fmt.Sprintf("%s and %s both run %s; give each member's StatefulSet its own spec.ordinals.start",
				a.name, b.name, a.ordinals.intersect(b.ordinals))
			if !recordOutdated {
				p.replanSoon() // The next plan reads the ranges from the members.
			}
		}
	}
}

// holders are the members that have been given ordinals, lowest first.
func (p *allocation) holders() []*allocatedMember {
	holders := slices.DeleteFunc(slices.Clone(p.members), func(m *allocatedMember) bool { return m.ordinals.empty() })
	slices.SortFunc(holders, func(a, b *allocatedMember) int { return cmp.Compare(a.ordinals.start, b.ordinals.start) })
	return holders
}

// recordOutdated is true when the ranges must be read from the members, and not from the status. This host records
// every ordinal before it starts it. So one that is not recorded was started by another host, or after the backup from
// which this host was restored, unless it is the member that was restored.
func (p *allocation) recordOutdated() bool {
	anyOrdinals := func(m *allocatedMember) bool { return m.last.ClaimedOrdinals != nil || m.replicas > 0 }
	if p.frozen != nil || p.last.Frozen != nil || p.ordinalsWereUnsafe() && slices.ContainsFunc(p.members, anyOrdinals) {
		return true
	}
	return slices.ContainsFunc(p.members, func(m *allocatedMember) bool {
		explained := m.Copy == nil || m.Copy.DriftBy != "" || m.fenced || m.restored
		return !explained && !rangeOf(m.last.ClaimedOrdinals).holds(m.running()) && !p.leftFromFence(m)
	})
}

func (p *observation) ordinalsWereUnsafe() bool {
	return p.lastReason(v1.ConditionStalled) == v1.StalledOrdinalsUnsafe
}

// leftFromFence is true for a copy whose fence was lifted before it was scaled to zero. That is certain only if its
// ordinals are asked for elsewhere or have left the set. Otherwise it may have been given them after a backup was taken.
func (p *allocation) leftFromFence(m *allocatedMember) bool {
	if m.last.Reason != v1.ReasonFenced && !m.last.KeepsClaims {
		return false
	}
	return !p.layout.pinsOrdinals() || m.running().intersect(p.allOrdinals()).empty() ||
		slices.ContainsFunc(p.members, func(other *allocatedMember) bool {
			return other != m && !other.askedFor().intersect(m.running()).empty()
		})
}

// mayRunUnrecorded is for an unreadable member of a set that has started nothing yet. Such a member may run ordinals
// from before, unless this host has read it once and the set takes nothing over.
func (p *allocation) mayRunUnrecorded(m *allocatedMember) bool {
	started := slices.ContainsFunc(p.members, func(m *allocatedMember) bool { return m.last.Write != nil || m.last.Ordinals != nil })
	if m.state == ineligible || m.Contact == Connecting || started {
		return false
	}
	annotations := p.Workload.GetAnnotations()
	return m.Cluster.Status.ClusterID == "" || annotations[v1.AnnotationAdopt] == "true" || annotations[v1.AnnotationTookOver] != ""
}

// mayRun is every ordinal that may be running in the member.
func (m *eligibleMember) mayRun() (occupied ordinalRange) {
	// A fence is believed, unless pods are seen on nodes that are Ready.
	nodesOff := m.fenced && int(m.Pods.Bound+m.Pods.Terminating) == len(m.Pods.Stranded)
	for _, pod := range m.Pods.Ordinals {
		if !nodesOff && (!m.fenced || !pod.Stranded) {
			occupied = occupied.cover(ordinalRange{int(pod.Ordinal), int(pod.Ordinal) + 1})
		}
	}
	if !m.fenced && (m.outcomeUnknown || m.Copy != nil && m.podsUncertain()) {
		occupied = occupied.cover(rangeOf(m.last.ClaimedOrdinals))
	}
	return occupied.cover(m.askedFor())
}

// askedFor is every ordinal that the member's copy may ask for. Pods that are stopping are not among them.
func (m *eligibleMember) askedFor() ordinalRange {
	switch {
	case m.fenced:
		return ordinalRange{}
	case !m.readable || m.Conflict != "" || m.outcomeUnknown && m.Copy != nil: // A new copy starts empty.
		return m.running().cover(rangeOf(m.last.ClaimedOrdinals))
	}
	return m.running()
}

// handedOver is true once the member runs its share, and nothing besides.
func (m *allocatedMember) handedOver() bool {
	return m.readable && m.replicas == m.share && m.occupied == m.running() && !m.outcomeUnknown
}
