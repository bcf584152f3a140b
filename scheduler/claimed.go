package scheduler

import (
	"fmt"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// running is the range in the member's copy.
func (s *site) running() span {
	if s.Copy == nil || s.count == 0 {
		return span{}
	}
	return span{int(s.Copy.FirstOrdinal), int(s.Copy.FirstOrdinal) + s.count}
}

// readOrdinals finds which ordinals each member was given, and which may be running there.
func (p *plan) readOrdinals() {
	outdated := p.recordOutdated()
	for _, s := range p.sites {
		s.ordinals = spanOf(s.last.Ordinals)
		s.claimed = s.mayRun()
		s.nextRange = s.running()
		if outdated && s.known {
			if s.Conflict == "" {
				s.ordinals = s.running()
			}
			s.ordinals = s.ordinals.intersect(s.claimed)
		}
		if p.adjoining() && !s.known && !s.fenced && s.reason != v1.ReasonRemoved && (outdated || p.mayHoldStrangers(s)) {
			p.invalid = fmt.Sprintf("%s has not been read yet, and may run ordinals of this set; fence it if it is gone", s.name)
		}
	}
	if !p.adjoining() {
		return
	}
	holders := p.holders()
	for i := 1; i < len(holders); i++ {
		if a, b := holders[i-1], holders[i]; a.ordinals.end > b.ordinals.start {
			p.invalid = fmt.Sprintf("%s and %s both run %s; give each member's StatefulSet its own spec.ordinals.start",
				a.name, b.name, a.ordinals.intersect(b.ordinals))
			if !outdated {
				p.wakeBy(p.Now.Add(secondLook)) // The next plan reads the members.
			}
		}
	}
}

// recordOutdated is true when the ranges must be read from the members. Every ordinal that this host starts is
// recorded first, so one that is not was started by another host, or after the backup that this one came from.
func (p *plan) recordOutdated() bool {
	if p.frozen != nil || p.last.Frozen != nil || p.wasUnsafe() && p.anyOrdinals() {
		return true
	}
	return p.anySite(func(s *site) bool {
		excused := s.Copy == nil || s.Copy.DriftBy != "" || s.fenced
		return !excused && !spanOf(s.last.ClaimedOrdinals).holds(s.running()) && !p.leftFromFence(s)
	})
}

// leftFromFence is true for a copy whose fence was lifted before it was zeroed. It must give way only if its ordinals
// are asked for elsewhere or have left the set; else it may as well have been given them after a backup was taken.
func (p *plan) leftFromFence(s *site) bool {
	if s.last.Reason != v1.ReasonFenced && !s.last.KeepsClaims {
		return false
	}
	return !p.adjoining() || s.running().intersect(p.allOrdinals()).empty() ||
		p.anySite(func(other *site) bool { return other != s && !other.askedFor().intersect(s.running()).empty() })
}

func (p *plan) anyOrdinals() bool {
	return p.anySite(func(s *site) bool { return s.last.ClaimedOrdinals != nil || s.count > 0 })
}

// mayHoldStrangers is true for an unread member of a set that has started nothing yet, unless the member is known to
// this host and nothing is being taken over.
func (p *plan) mayHoldStrangers(s *site) bool {
	started := p.anySite(func(s *site) bool { return s.last.Write != nil || s.last.Ordinals != nil })
	if s.standing == out || s.Contact == Connecting || started {
		return false
	}
	annotations := p.Workload.GetAnnotations()
	return s.Cluster.Status.ClusterID == "" || annotations[v1.AnnotationAdopt] == "true" || annotations[v1.AnnotationTookOver] != ""
}

// mayRun is every ordinal that may be running in the member.
func (s *site) mayRun() (claimed span) {
	// A fence is believed, unless pods are seen on nodes that are Ready.
	nodesOff := s.fenced && int(s.Pods.Bound+s.Pods.Terminating) == len(s.Pods.Stranded)
	for _, pod := range s.Pods.Ordinals {
		if !nodesOff && (!s.fenced || !pod.Stranded) {
			claimed = claimed.hull(span{int(pod.Ordinal), int(pod.Ordinal) + 1})
		}
	}
	if !s.fenced && (s.inDoubt || s.Copy != nil && s.podsUncertain()) {
		claimed = claimed.hull(spanOf(s.last.ClaimedOrdinals))
	}
	return claimed.hull(s.askedFor())
}

// askedFor is every ordinal that the member's copy may ask for. Pods that are stopping are not among them.
func (s *site) askedFor() span {
	switch {
	case s.fenced:
		return span{}
	case !s.known || s.Conflict != "" || s.inDoubt && s.Copy != nil: // A new copy starts empty.
		return s.running().hull(spanOf(s.last.ClaimedOrdinals))
	}
	return s.running()
}

// podsUncertain is true for a set that may run ordinals outside its range, whatever the cache of pods shows.
func (s *site) podsUncertain() bool {
	return !s.Copy.Observed || int(s.Copy.Total) > s.count || s.hasUnseenPods()
}

// hasUnseenPods is true for a set that counts more pods than the cache of pods has yet shown.
func (s *site) hasUnseenPods() bool { return int(s.Copy.Total) > len(s.Pods.Ordinals) }

func (p *plan) wasUnsafe() bool { return p.lastReason(v1.ConditionStalled) == v1.StalledOrdinalsUnsafe }
