package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// RoomRevision names the revision for whose template Plan expects room to be predicted: the spec's, unless its
// rollout has stopped.
func RoomRevision(w v1.Workload, revision string) string {
	status := w.WorkloadStatus()
	abandoned := status.UpdateRevision == revision && stopped(status.Rollout)
	if status.CurrentRevision != "" && (abandoned || w.WorkloadSpec().Paused) {
		return status.CurrentRevision
	}
	return revision
}

func stopped(r *v1.RolloutStatus) bool {
	return r != nil && (r.Phase == v1.RolloutHalted || r.Phase == v1.RolloutRolledBack)
}

// rolling is true while a rollout is progressing, which voluntary moves wait for.
func (p *plan) rolling() bool { return p.rollout != nil && p.rollout.Phase == v1.RolloutProgressing }

// midUpdate is true while the member runs pods of two revisions. One that only soaks is fully updated.
func (s *site) midUpdate() bool { return s.update != nil && s.update.SoakingSince == nil }

// resumeRollout takes the rollout up where the last status left it, and finds what the members have done since.
func (p *plan) resumeRollout() {
	p.good, p.goal = cmp.Or(p.last.CurrentRevision, p.Revision), p.Revision
	p.rollout = p.last.Rollout.DeepCopy()
	if r := p.rollout; r != nil {
		for i := range r.Clusters {
			if s := p.site(r.Clusters[i].Name); s != nil && (!s.known || s.count > 0) {
				s.update = &r.Clusters[i]
			}
		}
		if p.last.UpdateRevision != p.Revision || stopped(r) && r.Retry != p.retryRequest() {
			p.beginRollout()
			for _, s := range p.sites {
				if s.update != nil {
					s.update.StartedAt = *microStamp(p.Now)
				}
			}
		}
		if p.rollout.Phase == v1.RolloutRolledBack {
			p.goal = p.good
		}
	}
	for _, s := range p.sites {
		p.readRevision(s)
		if s.update != nil && s.known && !p.handsOff() {
			p.checkUpdate(s)
		}
		s.reluctant = s.reluctant || s.midUpdate()
	}
	p.endRollout()
	for _, s := range p.sites {
		if s.known && s.high == 0 {
			s.revision = p.good
		}
	}
}

func (p *plan) retryRequest() string { return p.Workload.GetAnnotations()[v1.AnnotationRetryRollout] }

func (p *plan) beginRollout() {
	p.rollout = &v1.RolloutStatus{Phase: v1.RolloutProgressing, StartedAt: *stamp(p.Now), Replicas: int32(p.replicas),
		Retry: p.retryRequest(), Growing: p.edited() && p.replicas > int(p.last.ScaleReplicas)}
}

func (p *plan) readRevision(s *site) {
	switch c := s.Copy; {
	case c == nil:
		s.revision = p.good
		return
	case s.update != nil:
		s.revision = s.update.Revision
	case c.Adopting, c.Unaffected && p.goal == p.Revision:
		s.revision = p.goal
	default:
		s.revision = c.Revision
	}
	s.partition = int(s.Copy.Partition)
}

// checkUpdate ends a member's update when it has soaked, and the rollout when the member has run out of time.
func (p *plan) checkUpdate(s *site) {
	u := s.update
	returning := u.Revision != p.Revision && u.Revision == p.good
	switch {
	case u.Revision != p.goal && !returning:
		u.SoakingSince = nil // It runs an abandoned revision, and is first in line for the new one.
	case !p.updated(s, returning && (p.rollout.Phase == v1.RolloutHalted || int(s.last.DesiredReplicas) < s.count)):
		u.SoakingSince = nil
		if !stopped(p.rollout) && !p.waitsOnFleet(s) && p.due(u.StartedAt.Add(p.rolloutTimeout())) {
			p.failRollout(s)
		}
	case returning:
		s.update = nil
	default:
		u.SoakingSince = cmp.Or(u.SoakingSince, microStamp(p.Now))
		if p.due(u.SoakingSince.Add(p.stageOf(s).soak)) {
			s.update = nil
		}
	}
}

func (p *plan) rolloutTimeout() time.Duration {
	return durationOr(p.spec.Rollout.Timeout, 10*time.Minute)
}

// updated is true when the member runs only the revision that it was given and, unless that is waived, is as
// available as it was before.
func (p *plan) updated(s *site, waiveAvailability bool) bool {
	c := s.Copy
	switch {
	case c.Revision != s.update.Revision || !c.Observed:
		return false
	case !p.replacesPods:
		return true
	case p.set != nil:
		return s.partition <= p.partitionOf(s) && (s.podReplaced() || waiveAvailability && int(c.Updated) >= s.count)
	}
	return c.Total == c.Updated && int(c.Updated) >= min(s.count, int(s.update.AvailableBefore)) &&
		(waiveAvailability || s.available >= min(s.count, int(s.update.AvailableBefore)))
}

func (p *plan) failRollout(s *site) {
	cause := cmp.Or(s.Rejection, s.Pods.Failure, s.Copy.Refusal, s.Pods.UnschedulableMessage, s.Note)
	if cause == "" && !s.Copy.Observed {
		cause = "its controller has not seen the change"
	} else if cause == "" {
		cause = fmt.Sprintf("%d of %d updated, %d available", s.Copy.Updated, s.count, s.available)
	}
	p.rollout.Phase = v1.RolloutHalted
	p.rollout.Message = fmt.Sprintf("%s was not updated within %s: %s", s.name, p.rolloutTimeout(), cause)
	if p.spec.Rollout.OnFailure == v1.FailureRollback && p.good != p.goal {
		p.rollout.Phase, p.goal = v1.RolloutRolledBack, p.good
	}
}

// behind is true for a member whose running pods have yet to be given the goal.
func (p *plan) behind(s *site) bool {
	if !s.writable || s.fenced || s.count == 0 {
		return false
	}
	if p.set != nil && p.replacesPods {
		floor := p.partitionOf(s)
		return floor < s.count && (s.revision != p.goal || s.partition > floor)
	}
	return s.revision != p.goal
}

// blocks is true for a member whose update must end before the next starts. One that cannot be read is given the
// time to come back, for the new revision may be what silenced it.
func (p *plan) blocks(s *site) bool {
	if s.update == nil || s.writable && !s.fenced {
		return s.update != nil
	}
	if at, running := p.failoverTime(s); s.known || s.standing == out || running && p.due(at) {
		return false
	}
	return !p.due(s.update.StartedAt.Add(p.rolloutTimeout()))
}

// endRollout makes the goal the last good revision once some member has proved it and none is left to update.
func (p *plan) endRollout() {
	if stopped(p.rollout) {
		return
	}
	unfinished, proved, running, partitioned := false, false, false, false
	for _, s := range p.sites {
		unfinished = unfinished || p.behind(s) || p.blocks(s) || s.Contact == Connecting && p.good != p.goal
		proved = proved || s.count > 0 && s.revision == p.goal && s.update == nil
		running = running || s.high > 0 || !s.known && (s.held > 0 || s.last.Replicas > 0)
		partitioned = partitioned || s.count > 0 && p.partitionOf(s) > 0 && (s.revision != p.goal || s.partition > 0)
	}
	// Where nothing runs there is nothing to stage, but a rollout is not proved by the loss of all its members.
	begun := p.last.Rollout != nil && p.last.UpdateRevision == p.Revision && p.replicas > 0
	unproved := p.good != p.goal && !proved && (running || begun)
	if !unfinished && !unproved && !partitioned && !p.handsOff() || !unfinished && p.good == p.goal && !partitioned {
		p.good, p.rollout = p.goal, nil
		for _, s := range p.sites {
			s.update = nil
		}
		return
	}

	if p.rollout == nil {
		p.beginRollout()
	}
	p.rollout.Phase, p.rollout.Message = v1.RolloutProgressing, "waiting for a member with replicas that can be updated"
	switch {
	case p.spec.Paused || p.handsOff():
		p.rollout.Phase, p.rollout.Message = v1.RolloutPaused, "paused"
	case partitioned && !unfinished:
		p.rollout.Phase = v1.RolloutPartitioned
		p.rollout.Message = fmt.Sprintf("ordinals below the partition, %d, keep their revision", p.set.first+p.set.partition)
	}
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
		if p.blocks(s) {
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
	if going && len(active) == 0 && len(next) > 0 {
		active, waits = p.startNext(next)
	}
	if p.rolling() && (waits != "" || len(active) > 0) {
		p.rollout.Message = cmp.Or(waits, p.describeUpdates(active))
	}
}

// steerUpdate looks after a member that has been started.
func (p *plan) steerUpdate(s *site, going bool) {
	switch {
	case going && s.revision != p.goal:
		p.startUpdate(s, p.goal)
	case p.rollout.Phase == v1.RolloutHalted && s.midUpdate() && s.share != s.count && s.revision != p.good:
		p.startUpdate(s, p.good)
	case p.set != nil:
		p.stepPartition(s, going || s.revision == p.good)
	}
	p.relieveSurge(s)
}

// startUpdate keeps the availability from before an abandoned revision, or a second bad one would pass as no worse.
func (p *plan) startUpdate(s *site, revision string) {
	before := int32(min(s.available, s.count))
	if s.update != nil {
		before = max(before, s.update.AvailableBefore)
	}
	s.update = &v1.ClusterUpdate{Name: s.name, Revision: revision, StartedAt: *microStamp(p.Now), AvailableBefore: before}
	s.revision = revision
	if p.set != nil {
		p.stepPartition(s, true)
	}
}

// relieveSurge lets a member that has no room for a surge pod stop one pod first. Its own maxUnavailable may round
// to zero, or be used up by Pending pods, where the fleet's as a whole is not.
func (p *plan) relieveSurge(s *site) {
	full := s.capacity > 0 && s.capacity <= s.count
	if !full || p.maxUnavailable == nil || portion(p.maxUnavailable, "", p.desired, false) == 0 || !s.midUpdate() {
		return
	}
	needed := max(0, s.count-int(s.update.AvailableBefore)) + 1
	if needed > portion(p.maxUnavailable, "", s.count, false) {
		s.update.MaxUnavailable = int32(needed)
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
		return cmp.Or(cmp.Compare(stages[a].index, stages[b].index), cmp.Compare(b.Copy.FirstOrdinal, a.Copy.FirstOrdinal),
			cmp.Compare(min(b.available, 1), min(a.available, 1)))
	})
	first := stages[next[0]]
	for _, s := range next {
		if stages[s].index != first.index || len(started) == first.maxClusters {
			break
		}
		if s.overfull() && s.refitting() || s.inDoubt && s.low != s.high {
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
	for _, s := range p.sites {
		if s.Contact == Connecting {
			return "waiting to read " + s.name
		}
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

// stray is true for a member that is short of replicas part of the way through an update that was not recorded
// here, or has been given up.
func (p *plan) stray(s *site) bool {
	return s.available < s.count && (s.revision != p.good && s.revision != p.goal || s.partition > p.partitionOf(s))
}

func (p *plan) describeUpdates(active []*site) string {
	parts := make([]string, len(active))
	for i, s := range active {
		switch {
		case !s.known:
			parts[i] = "waiting for " + s.name + ", which cannot be read"
		case s.update.SoakingSince != nil:
			parts[i] = s.name + " soaks until " + clock(s.update.SoakingSince.Add(p.stageOf(s).soak))
		case p.waitsOnFleet(s):
			parts[i] = p.whyNotReplaceOrdinal()
		default:
			parts[i] = "updating " + s.name
		}
	}
	return strings.Join(parts, "; ")
}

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
		st.ClusterSelector != nil && selectorOf(st.ClusterSelector).Matches(labels.Set(member.Labels))
}
