package scheduler

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// stage is a rollout stage with its defaults filled in.
type stage struct {
	index       int
	maxClusters int
	soak        time.Duration
}

func (p *plan) stageOf(s *site) stage {
	rollout := &p.spec.Rollout
	st := stage{len(rollout.Stages), int(ptr.Deref(rollout.MaxClusters, 1)), durationOr(rollout.Soak, 0)}
	for i := range rollout.Stages {
		if given := &rollout.Stages[i]; inStage(given, s.Cluster) {
			st = stage{i, int(ptr.Deref(given.MaxClusters, int32(st.maxClusters))), durationOr(given.Soak, st.soak)}
			break
		}
	}
	if p.set != nil {
		st.maxClusters = 1
	}
	return st
}

func inStage(st *v1.Stage, member *v1.MemberCluster) bool {
	return slices.Contains(st.Clusters, member.Name) ||
		st.ClusterSelector != nil && kinds.Selector(st.ClusterSelector).Matches(labels.Set(member.Labels))
}

// advanceRollout starts the members that are next.
func (p *plan) advanceRollout() {
	if p.rollout == nil {
		return
	}
	going := p.rolling() || p.rollout.Phase == v1.RolloutRolledBack
	var active, next []*site
	for _, s := range p.sites {
		if s.update != nil && s.writable && !s.fenced {
			p.steerUpdate(s, going)
		}
		if p.holdsUpRollout(s) {
			active = append(active, s)
		} else if p.behind(s) {
			next = append(next, s)
		}
	}
	if going && p.set != nil && p.replacesPods && len(active) > 0 {
		for _, s := range next {
			if s.update == nil && (s.broken() || p.stray(s)) { // Those that have started wait for its health.
				p.startUpdate(s, p.goal)
				active = append(active, s)
			}
		}
	}
	waits := ""
	switch {
	case !going || len(active) > 0:
	case len(next) > 0:
		active, waits = p.startNext(next)
	case p.anySite((*site).lostAvailability):
		waits = p.whyNotRoll()
	}
	if p.rolling() && (waits != "" || len(active) > 0) {
		p.rollout.Message = cmp.Or(waits, p.describeUpdates(active))
	}
}

// startNext starts one batch of the earliest stage that has members left, or says what that waits for.
func (p *plan) startNext(next []*site) (started []*site, waits string) {
	if waits = p.whyNotRoll(); waits != "" {
		return nil, waits
	}
	if p.set != nil && p.replacesPods {
		if waits = p.whyNotReplaceOrdinal(); waits != "" {
			next = slices.DeleteFunc(next, func(s *site) bool { return !s.broken() && !p.stray(s) })
		}
		if len(next) == 0 {
			return nil, waits
		}
	}
	stages := make(map[*site]stage, len(next))
	for _, s := range next {
		stages[s] = p.stageOf(s)
	}
	slices.SortStableFunc(next, func(a, b *site) int {
		return cmp.Or(
			cmp.Compare(stages[a].index, stages[b].index),
			cmp.Compare(b.Copy.FirstOrdinal, a.Copy.FirstOrdinal),
			cmp.Compare(min(b.available, 1), min(a.available, 1)), // A member with nothing available proves nothing.
		)
	})
	first := stages[next[0]]
	for _, s := range next {
		if stages[s].index != first.index || len(started) == first.maxClusters {
			break
		}
		// A member that cannot run its replicas would fail the rollout, whatever the revision.
		shrinksFirst := s.overfull() && (s.refitting() || s.unavailable != nil) && !p.due(p.rollout.StartedAt.Add(p.rolloutTimeout()))
		if shrinksFirst || s.inDoubt && s.low != s.high {
			waits = "waiting for " + s.name + " to reach a count that fits"
			continue
		}
		p.startUpdate(s, p.goal)
		p.relieveSurge(s)
		started = append(started, s)
	}
	if len(started) > 0 {
		waits = ""
	}
	return started, waits
}

func (p *plan) whyNotRoll() string {
	if p.connecting {
		return "waiting until every member has been read"
	}
	if i := slices.IndexFunc(p.sites, (*site).lostAvailability); i >= 0 && p.rolling() {
		return "waiting for " + p.sites[i].name + " to be as available as it was after its update"
	}
	if r := p.rollout; r.Growing {
		missing := p.sum(func(s *site) int { return when(s.known, s.share-s.pending) - s.available })
		if missing > 0 && !p.due(r.StartedAt.Add(p.unschedulableAfter)) {
			return "waiting for the added replicas to become available"
		}
		r.Growing = false
	}
	return ""
}

func (p *plan) describeUpdates(active []*site) string {
	parts := make([]string, len(active))
	for i, s := range active {
		switch {
		case !s.known:
			parts[i] = "waiting for " + s.name + ", which cannot be read"
		case s.update.SoakingSince != nil:
			parts[i] = s.name + " soaks until " + util.FormatTime(s.update.SoakingSince.Add(p.stageOf(s).soak))
		case p.waitsOnFleet(s):
			parts[i] = p.whyNotReplaceOrdinal()
		default:
			parts[i] = "updating " + s.name
		}
	}
	return strings.Join(parts, "; ")
}
