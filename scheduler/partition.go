package scheduler

import (
	"fmt"
	"slices"

	"shoal.dev/shoal/internal/util"
)

// A StatefulSet is rolled by lowering each member's partition one ordinal at a time, so that every pod waits for the
// health of the whole fleet and not only of its own member.

// partitionOf is how many of the member's ordinals lie below the fleet's partition.
func (p *plan) partitionOf(s *site) int {
	if p.set == nil || s.Copy == nil || !p.replacesPods || p.goal == p.good {
		return 0
	}
	return min(s.count, max(0, p.set.first+p.set.partition-int(s.Copy.FirstOrdinal)))
}

// podReplaced is true when the member has carried out its present partition, and all its pods are available.
func (s *site) podReplaced() bool {
	return s.Copy.Observed && int(s.Copy.Updated) >= s.count-int(s.Copy.Partition) && s.available >= s.count && s.readyFrom(0)
}

// readyFrom is true unless a pod from that place in the member's range on is not Ready. Counts cannot tell, for they
// include the pods that have yet to stop.
func (s *site) readyFrom(index int) bool {
	rest := span{s.running().start + index, s.running().end}
	return !slices.ContainsFunc(s.Pods.Ordinals, func(pod OrdinalPod) bool { return !pod.Ready && rest.has(int(pod.Ordinal)) })
}

// waitsOnFleet is true when the member could replace its next pod, but for another member. Its timeout rests then.
func (p *plan) waitsOnFleet(s *site) bool {
	return p.set != nil && s.Copy != nil && s.Copy.Revision == s.revision && s.podReplaced() &&
		(p.spec.Paused || p.whyNotReplaceOrdinal() != "")
}

func (p *plan) stepPartition(s *site, going bool) {
	if !p.replacesPods {
		return
	}
	floor := p.partitionOf(s)
	switch {
	case s.broken() && (s.Copy.Revision != s.revision || s.firstBroken(s.count) < s.partition):
		s.partition = max(floor, s.firstBroken(s.count))
	case s.Copy.Revision != s.revision:
		s.partition = max(floor, s.count-1)
	case going && s.partition > floor && s.nextIsBroken():
		s.partition = max(floor, s.firstBroken(s.partition))
	case going && s.partition > floor && s.podReplaced() && p.whyNotReplaceOrdinal() == "":
		s.partition = min(s.partition, s.count) - 1
		if p.Now.Sub(s.update.StartedAt.Time) > p.rolloutTimeout()/100 { // Each pod gets the timeout afresh.
			s.update.StartedAt = *util.MicroStamp(p.Now)
		}
	}
}

// broken is true for a member whose highest ordinals fail, or that has none available, though its nodes are well. A new
// template has nothing to harm in those, and to wait for their health would be to wait for the fix itself.
func (s *site) broken() bool {
	return s.podsToBlame() && (s.Pods.Ready == 0 || s.Pods.Failure != "" && s.firstBroken(s.count) < s.count)
}

// nextIsBroken is true when the pods that have been replaced are well, and the one whose turn it is fails.
func (s *site) nextIsBroken() bool {
	return s.podsToBlame() && s.Pods.Failure != "" && s.partition <= s.count && int(s.Copy.Updated) >= s.count-s.partition &&
		s.readyFrom(s.partition) && s.firstBroken(s.partition) < s.partition
}

// podsToBlame is true when neither a node nor a cache that lags can be why a pod is not Ready.
func (s *site) podsToBlame() bool {
	return s.Copy.Observed && s.Copy.Ready <= s.Pods.Ready && !slices.ContainsFunc(s.Pods.Ordinals, func(pod OrdinalPod) bool { return pod.Stranded })
}

// firstBroken is the place in the member's range from which on no pod before the end is Ready.
func (s *site) firstBroken(end int) (index int) {
	for _, pod := range s.Pods.Ordinals {
		if place := int(pod.Ordinal - s.Copy.FirstOrdinal); pod.Ready && place < end {
			index = place + 1
		}
	}
	return max(0, index)
}

func (p *plan) whyNotReplaceOrdinal() string {
	for _, s := range p.sites {
		switch {
		case s.Contact == Connecting && p.connecting, !s.known && !s.fenced && s.held > 0 && s.lostAt == nil:
			return fmt.Sprintf("waiting for %s, whose ordinals are unknown", s.name)
		case s.known && !s.fenced && (s.available < s.high || !s.readyFrom(0)):
			return fmt.Sprintf("waiting for every ordinal in %s to be available", s.name)
		}
	}
	return ""
}

// stray is true for a member that is short of replicas part of the way through an update that was not recorded
// here, or has been given up.
func (p *plan) stray(s *site) bool {
	return s.available < s.count && (s.revision != p.good && s.revision != p.goal || s.partition > p.partitionOf(s))
}
