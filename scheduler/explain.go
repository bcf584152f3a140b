package scheduler

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// tierWeights sums the weights of the members that take part in each tier, and finds the lowest such tier.
type tierWeights struct {
	sums   map[int32]int
	lowest int32
	// phrases saves spelling a weight out for each of the members that have it.
	phrases map[int64]string
}

func (p *plan) tierWeights() tierWeights {
	t := tierWeights{sums: map[int32]int{}, lowest: unbounded, phrases: map[int64]string{}}
	for _, s := range p.sites {
		if s.standing != out && s.entry != nil && s.weight > 0 {
			t.sums[s.entry.Tier] += s.weight
			t.lowest = min(t.lowest, s.entry.Tier)
		}
	}
	return t
}

func (t tierWeights) phrase(s *site) string {
	key := int64(s.entry.Tier)<<32 | int64(s.weight)
	phrase, ok := t.phrases[key]
	if !ok {
		phrase = "weight " + strconv.Itoa(s.weight) + " of " + strconv.Itoa(t.sums[s.entry.Tier])
		t.phrases[key] = phrase
	}
	return phrase
}

// explain gives the one consideration that decided the site's share.
func (p *plan) explain(s *site, tiers tierWeights) (v1.ShareReason, string) {
	share := s.share - s.hotStandby
	switch {
	case s.standing != open:
		return s.reason, s.why
	case s.unavailable != nil && share >= int(s.unavailable.Replicas):
		return v1.ReasonUnavailable, p.describeUnavailable(s)
	case s.pending > 0:
		return v1.ReasonNoRoom, fmt.Sprintf("%d pending, as no member has room; %s", s.pending, p.whyNoRoom(s))
	case share >= s.max:
		return v1.ReasonMaxReplicas, "at its maximum of " + strconv.Itoa(s.max)
	case s.wantsRoom && share >= s.capacity && p.replicas > 0:
		return v1.ReasonNoRoom, p.whyNoRoom(s)
	case s.hotStandby > 0:
		return v1.ReasonStandby, fmt.Sprintf("%d of them as Hot standby", s.hotStandby)
	case share == 0 && s.entry.Standby != nil:
		return v1.ReasonStandby, string(s.entry.Standby.Mode) + " standby"
	case p.policy == v1.PolicyDuplicated:
		return v1.ReasonDuplicated, "every member runs all replicas"
	case p.adjoining() && share > 0:
		return v1.ReasonOrdinals, "ranges stay where they are"
	case p.adjoining():
		return v1.ReasonOrdinals, "gets ordinals when the set grows, or by a move"
	case s.min > 0 && share <= s.min:
		return v1.ReasonMinReplicas, "its minimum is " + strconv.Itoa(s.min)
	case share > 0 && p.minSurviving() > 0 && (share >= s.spreadCap || p.desired > p.replicas):
		return v1.ReasonSpread, fmt.Sprintf("so that %d outlast the loss of any one domain", p.minSurviving())
	case s.reluctant && share <= s.high && !s.midUpdate():
		return v1.ReasonSettling, "back, and grows only if no other can until " + util.FormatTime(s.Clocks.StableAt.Time)
	case !p.rebalance && (share > 0 || s.weight > 0 && s.entry.Tier <= tiers.lowest):
		return v1.ReasonKept, "rebalance is off: running replicas stay, and changes follow the weights"
	case s.weight == 0:
		return v1.ReasonWeight, "weight 0"
	case s.entry.Tier > tiers.lowest && share == 0:
		return v1.ReasonTier, fmt.Sprintf("tier %d is used when the lower ones are full or lost", s.entry.Tier)
	case s.entry.Tier > tiers.lowest:
		return v1.ReasonTier, fmt.Sprintf("tier %d takes what the lower ones cannot", s.entry.Tier)
	case p.policy == v1.PolicyCapacity:
		return v1.ReasonCapacity, "in proportion to its room when they were placed"
	case p.policy == v1.PolicyPacked:
		return v1.ReasonPacked, "packed into as few members as have room"
	}
	return v1.ReasonWeight, tiers.phrase(s)
}

// describe adds to the reason for a share what the member waits for, and what is wrong there.
func (p *plan) describe(s *site, why string) (message, detail string) {
	if s.pending > 0 && s.standing == open {
		detail = p.whyNoRoom(s)
	}
	if !s.ordinals.empty() {
		why = s.ordinals.String() + "; " + why
	}
	if s.placeholders > 0 {
		why += "; " + util.Pluralize(s.placeholders, "placeholder")
	}
	drift := ""
	if s.drift != nil && s.drift.Count > 1 {
		drift = s.drift.By + " keeps changing the copy"
	}
	unknownRoom := ""
	if s.known && !s.Room.Known && s.Room.Bound != "" {
		unknownRoom = "room is unknown: " + s.Room.Bound
	}
	cause := ""
	if s.unavailable != nil {
		cause = s.unavailable.Message
	}
	for _, part := range [...]string{unknownRoom, drift, p.troubleOf(s), cause, s.Note} {
		if part != "" && !strings.Contains(why, part) {
			why += "; " + part
		}
		if !strings.Contains(detail, part) {
			detail = joined(detail, part)
		}
	}
	return shorten(why), shorten(detail)
}

// troubleOf says why the member does not run its share.
func (p *plan) troubleOf(s *site) string {
	switch {
	case s.Rejection != "":
		return "the member refused the copy: " + s.Rejection
	case s.waits != "":
		return joined(s.waits, p.podFailure(s))
	case s.Copy == nil || s.available >= s.count && !s.midUpdate():
		return ""
	case s.full != nil || s.pending > 0:
		return p.podFailure(s)
	case len(s.Pods.Stranded) > s.lostPods:
		return util.Pluralize(len(s.Pods.Stranded), "replica") + " on nodes that are not Ready"
	}
	return cmp.Or(s.Pods.Failure, s.Copy.Refusal, p.podFailure(s), s.Pods.UnschedulableMessage)
}

// slowStart is how long a pod may take to become Ready before the status says why. Every start would else change it.
const slowStart = 10 * time.Second

// podFailure says why one of the member's pods is not Ready, unless all have only just started.
func (p *plan) podFailure(s *site) string {
	pods := s.Pods.Unavailable
	if s.Pods.Failure != "" || len(pods) == 0 || s.available >= s.count && !s.midUpdate() || !p.due(pods[0].Since.Add(slowStart)) {
		return s.Pods.Failure
	}
	return s.Pods.UnavailableMessage
}
