package scheduler

import (
	"fmt"
	"slices"
	"sort"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
)

// availableAt is the fewest available replicas that the site may be left with at a count no higher than its own.
// Replicas above the limit of a member that failed to run them do not count: they may be Ready only until they crash.
func (p *plan) availableAt(s *site, count int) int {
	left := p.leftAfterShrink(s, s.undoomed(count))
	if s.unavailable != nil {
		return min(left, int(s.unavailable.Replicas))
	}
	return left
}

func (p *plan) leftAfterShrink(s *site, count int) int {
	switch {
	case s.Copy == nil:
		return 0
	case p.set != nil:
		// A set stops its highest ordinals, whether they are Ready or not.
		kept, ready := span{s.running().start, s.running().start + count}, 0
		for _, pod := range s.Pods.Ordinals {
			ready += when(pod.Ready && kept.has(int(pod.Ordinal)), 1)
		}
		return max(0, ready-max(0, s.readyOnLiveNodes()-s.available))
	case p.mixed(s) && !s.Copy.Observed:
		return 0 // Its counts do not tell how much of an earlier shrink is still to come.
	case p.mixed(s) && count < s.count:
		// Two revisions share a shrink between them, so good pods go while broken ones stay.
		return min(count, max(0, s.available-max(0, max(s.count, int(s.Copy.Total))-count)))
	}
	// Pods that are not Ready go first, but one on a dead node may pass for Ready and stay. Those that an earlier
	// shrink has picked may be any by now.
	picked := when(!p.mixed(s), max(0, int(s.Copy.Total)-s.undoomed(s.count)))
	return max(0, min(s.available-picked, count-s.strandedReady()))
}

// mixed is true for a copy with pods that are yet to be replaced.
func (p *plan) mixed(s *site) bool { return p.replacesPods && s.Copy.Total > s.Copy.Updated }

// dependable is how many available replicas the site will still have if every write under way lands.
func (p *plan) dependable(s *site) int {
	if !s.counts() {
		return 0
	}
	if p.set != nil && s.low < s.count {
		return max(0, p.availableAt(s, s.count)-(s.count-s.low)) // A handover may take either end.
	}
	return p.availableAt(s, s.low)
}

// spareAvailable is how many available replicas may go without breaking the first promise. It is negative while the
// fleet is short.
func (p *plan) spareAvailable() int { return p.sum(p.dependable) - p.desired }

// shrink takes replicas away only while the rest are enough, both as asked for and as available.
func (p *plan) shrink() {
	spareAvailable := p.spareAvailable()
	spare := p.sum(func(s *site) int { return when(s.counts(), s.low) + when(!s.known, s.share) }) - p.desired
	// A shrink that is under way must not count here, or the next plan would take it back.
	missing := max(0, p.desired-p.sum(func(s *site) int { return when(s.counts(), p.availableAt(s, s.count)) }))
	var awaited string // It is the same for all sites, and takes a look at each.
	for _, s := range p.sites {
		if !s.writable || s.share >= s.count {
			continue
		}
		switch {
		case s.fenced && p.hasData || p.stopsFirst(s):
			s.target = s.share
			spareAvailable -= max(0, p.dependable(s)-p.availableAt(s, s.share))
		case p.whyNotShrink(s) != "":
			s.waits = p.whyNotShrink(s)
		case s.counts():
			lowest := max(s.share, min(s.count, s.low-spare), p.untilReplaced(s, missing))
			s.target = p.afford(s, lowest, &spareAvailable)
		default:
			s.target = p.afford(s, s.share, &spareAvailable)
		}
		spare -= when(s.counts(), max(0, s.low-s.target))
		if s.target > s.share && s.waits == "" {
			if awaited == "" {
				awaited = p.awaitedForShrink()
			}
			s.waits = fmt.Sprintf("keeps %s until %s", util.Pluralize(s.target-s.share, "more replica"), awaited)
		}
	}
}

// untilReplaced is the lowest count at which the site keeps an unavailable pod for each replica that the fleet is
// missing. A pod on a node that is not Ready may still be serving, and one that fails may recover before its
// replacement is available.
func (p *plan) untilReplaced(s *site, missing int) int {
	pods := len(s.Pods.Stranded)
	failedTrial := s.failing > 0 && p.anySite(p.failsUnexplained) && !p.availableElsewhere(s)
	if s.unavailable != nil && s.standing == open && !p.rolling() && !failedTrial {
		pods += s.failing
	}
	kept := min(pods, missing)
	if kept == 0 {
		return 0
	}
	return min(s.count, int(s.Pods.Bound)-(pods-kept))
}

func (p *plan) awaitedForShrink() string {
	if p.unplaced > 0 {
		return "another member can take them"
	}
	for _, s := range p.sites {
		if s.undoomed(s.available) < s.available {
			return s.name + " has finished an earlier shrink"
		}
	}
	return "enough are available elsewhere"
}

func (p *plan) whyNotShrink(s *site) string {
	switch {
	case p.restarting():
		return "shrinks once every member has been read"
	case p.replicas == 0:
	case s.midUpdate() && (p.set == nil || !kinds.RolloutStopped(p.rollout) || s.revision != p.good):
		return waitsForUpdate
	case p.rolling() && int(p.rollout.Replicas) == p.replicas && !s.overfull():
		return "shrinks when the rollout ends"
	}
	return ""
}

// overfull is true when the site must give up replicas that do not fit, rollout or not.
func (s *site) overfull() bool { return s.count > s.share && s.count > s.capacity }

// afford returns the lowest count, from lowest up, that the fleet's spare available replicas pay for, and takes the
// price from them. An earlier write that is in doubt has paid for nothing: this one shuts it out.
func (p *plan) afford(s *site, lowest int, spare *int) int {
	dependable := p.dependable(s)
	enough := func(count int) bool {
		left := p.availableAt(s, count)
		return *spare-dependable+when(s.counts(), left) >= 0 || !p.mayStopServing(s, count)
	}
	target := lowest + sort.Search(s.count-lowest, func(more int) bool { return enough(lowest + more) })
	*spare -= max(0, dependable-p.availableAt(s, target))
	return target
}

// mayStopServing is true when a shrink to the count may stop a pod that is Ready on a node that is. The copy's status
// and its pods come from two caches, and either is believed.
func (p *plan) mayStopServing(s *site, count int) bool {
	switch {
	case s.Copy.Ready == 0 && s.readyOnLiveNodes() <= 0:
		return false
	case p.set != nil:
		stopped := span{s.running().start + count, s.running().end}
		return int(s.Copy.Ready) > s.readyOnLiveNodes() || s.hasUnseenPods() ||
			slices.ContainsFunc(s.Pods.Ordinals, func(pod OrdinalPod) bool { return pod.Ready && stopped.has(int(pod.Ordinal)) })
	}
	return count < int(max(s.Copy.Ready, s.Pods.Ready)) || p.mixed(s)
}
