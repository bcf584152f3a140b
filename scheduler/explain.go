package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// longestMessage keeps a member's words from swelling the status.
const longestMessage = 600

// tierWeights sums the weights of the members that take part in each tier, and finds the lowest such tier.
type tierWeights struct {
	sums   map[int32]int
	lowest int32
}

func (p *plan) tierWeights() tierWeights {
	t := tierWeights{sums: map[int32]int{}, lowest: unbounded}
	for _, s := range p.sites {
		if s.standing != out && s.entry != nil && s.weight > 0 {
			t.sums[s.entry.Tier] += s.weight
			t.lowest = min(t.lowest, s.entry.Tier)
		}
	}
	return t
}

// explain gives the one consideration that decided the site's share.
func (p *plan) explain(s *site, tiers tierWeights) (v1.ShareReason, string) {
	share := s.share - s.hotStandby
	switch {
	case s.standing != open:
		return s.reason, s.why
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
		return v1.ReasonSettling, "back, and grows only if no other can until " + clock(s.Clocks.StableAt.Time)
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
	return v1.ReasonWeight, "weight " + strconv.Itoa(s.weight) + " of " + strconv.Itoa(tiers.sums[s.entry.Tier])
}

// describe adds to the reason for a share what the member waits for, and what is wrong there.
func (p *plan) describe(s *site, why string) string {
	if !s.ordinals.empty() {
		why = s.ordinals.String() + "; " + why
	}
	if s.placeholders > 0 {
		why += "; " + counted(s.placeholders, "placeholder")
	}
	drift := ""
	if s.drift != nil && s.drift.Count > 1 {
		drift = s.drift.By + " keeps changing the copy"
	}
	unknownRoom := ""
	if s.known && !s.Room.Known && s.Room.Bound != "" {
		unknownRoom = "room is unknown: " + s.Room.Bound
	}
	for _, part := range [...]string{unknownRoom, drift, p.troubleOf(s), s.Note} {
		if part != "" && !strings.Contains(why, part) {
			why += "; " + part
		}
	}
	return shorten(why)
}

// troubleOf says why the member does not run its share.
func (p *plan) troubleOf(s *site) string {
	switch {
	case s.Rejection != "":
		return "the member refused the copy: " + s.Rejection
	case s.waits != "":
		return s.waits
	case s.Copy == nil || s.available >= s.count && !s.midUpdate():
		return ""
	case s.full != nil || s.pending > 0:
		return s.Pods.Failure
	case len(s.Pods.Stranded) > s.lostPods:
		return counted(len(s.Pods.Stranded), "replica") + " on nodes that are not Ready"
	}
	return cmp.Or(s.Pods.Failure, s.Copy.Refusal, s.Pods.UnschedulableMessage)
}

// warnings lists what is probably a mistake, but keeps nothing from running.
func (p *plan) warnings() []string {
	warnings := slices.Clone(p.Warnings)
	for _, s := range p.sites {
		if s.reason == v1.ReasonConflict && !s.unwanted {
			warnings = append(warnings, s.name+": "+s.Conflict)
		}
	}
	for _, name := range p.notJoined() {
		warnings = append(warnings, fmt.Sprintf("spec.placement.clusters names %s, which is not a member", name))
	}
	matches := func(names []string, selector labels.Selector) bool {
		return slices.ContainsFunc(p.Members, func(m Member) bool {
			return slices.Contains(names, m.Cluster.Name) || selector.Matches(labels.Set(m.Cluster.Labels))
		})
	}
	for i, stage := range p.spec.Rollout.Stages {
		if !matches(stage.Clusters, selectorOf(stage.ClusterSelector)) {
			warnings = append(warnings, fmt.Sprintf("spec.rollout.stages[%d] matches no member", i))
		}
	}
	for i, override := range p.spec.Overrides {
		if !matches(override.Clusters, selectorOf(override.ClusterSelector)) {
			warnings = append(warnings, fmt.Sprintf("spec.overrides[%d] matches no member", i))
		}
	}
	return warnings
}

// notJoined lists the names in the placement that no member has.
func (p *plan) notJoined() (names []string) {
	named := p.sum(func(s *site) int { return when(s.entry != nil && s.entry.Name == s.name, 1) })
	if _, star := p.entries.byName[v1.AnyCluster]; named+when(star, 1) == len(p.entries.byName) {
		return nil
	}
	for _, entry := range p.entries.list {
		_, joined := slices.BinarySearchFunc(p.Members, entry.Name, func(m Member, name string) int {
			return strings.Compare(m.Cluster.Name, name)
		})
		if !joined && entry.Name != "" && entry.Name != v1.AnyCluster {
			names = append(names, entry.Name)
		}
	}
	return names
}

func (p *plan) memberNames() string {
	if len(p.Members) == 0 {
		return "there are none yet; add one with shoal join"
	}
	names := make([]string, len(p.Members))
	for i := range p.Members {
		names[i] = p.Members[i].Cluster.Name
	}
	return "the members are " + listed(names, ", ")
}

// listed joins the first few items.
func listed(items []string, separator string) string {
	const most = 8
	if len(items) > most {
		return fmt.Sprintf("%s%sand %d more", strings.Join(items[:most], separator), separator, len(items)-most)
	}
	return strings.Join(items, separator)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func shorten(message string) string {
	if len(message) <= longestMessage {
		return message
	}
	return strings.ToValidUTF8(message[:longestMessage], "") + "…"
}
