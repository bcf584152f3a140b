package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// applyPause is how long after the newest workload was created the first choice is made. A choice from only some of the
	// workloads would often have to change at once.
	applyPause = 2 * time.Second
	// applyTimeout is how long applying one file is taken to last at most.
	applyTimeout = 30 * time.Second
	// firstRetry is how long a member in which an application did not fit is passed over.
	firstRetry = time.Minute
)

// choose starts from the members that the application has, and changes them only for a reason.
func (p *applicationPlan) choose() {
	p.choice, p.move = p.last.Choice, p.last.Move
	first := !slices.ContainsFunc(p.last.Clusters, func(c v1.ApplicationCluster) bool { return c.Role != "" })
	if first && p.blockFirstChoice() {
		return
	}
	for _, m := range p.members {
		if m.last.Role == v1.RoleChosen || p.holdsData(m) || first && p.runsWhole(m) {
			m.role = v1.RoleChosen
		}
	}
	if moved := p.applyMoveRequest(); !moved {
		p.dropUnusable()
		p.dropSurplus()
	}
	if p.blocked != "" {
		return
	}
	for range p.wanted - count(p.members, (*applicationMember).chosen) {
		if m := p.best(func(*applicationMember) bool { return true }); m != nil {
			m.role = v1.RoleChosen
		}
	}
	p.improve()
	p.followMove()

	highest := p.choice
	for _, part := range p.Parts {
		highest = max(highest, followedChoice(part.Workload.WorkloadStatus()))
	}
	// A workload that has followed a higher choice had it from a controller that could not store it.
	if p.choice == 0 || highest > p.choice || !slices.Equal(p.chosenNames(), kinds.ChosenMembers(p.last)) {
		p.choice = highest + 1
	}
}

func (p *applicationPlan) chosenNames() (names []string) {
	for _, m := range p.members {
		if m.chosen() {
			names = append(names, m.name)
		}
	}
	return names
}

func (p *applicationPlan) blockFirstChoice() (blocked bool) {
	var oldest, newest time.Time
	for i, part := range p.Parts {
		if p.parts[i] == nil {
			p.blocked = part.Workload.GetName() + " must be corrected before members are chosen"
			return true
		}
		created := part.Workload.GetCreationTimestamp().Time
		if oldest = util.Earliest(oldest, created); created.After(newest) {
			newest = created
		}
	}
	at := util.Earliest(newest.Add(applyPause), oldest.Add(applyTimeout))
	if p.replanAt(at); len(p.Parts) == 0 || !p.passed(at) {
		p.blocked = "its members are chosen once no more workloads are being created"
	}
	return p.blocked != ""
}

// dropUnusable leaves the members that cannot run every workload. Data is left behind only where each workload with data
// would leave it by itself.
func (p *applicationPlan) dropUnusable() {
	for _, m := range p.members {
		if !m.chosen() || m.state != ineligible {
			continue
		}
		lost := m.anyPart(func(own *eligibleMember) bool { return own.reason == v1.ReasonLost || own.reason == v1.ReasonSettling })
		ruledOut := !m.anyPart(func(own *eligibleMember) bool { return !own.unwanted || own.onlyDrained })
		if !p.hasData || m.fenced || !p.hasOrdinals && (lost || ruledOut) {
			m.role = ""
		}
	}
}

// dropSurplus keeps the members with data, and then the preferred ones.
func (p *applicationPlan) dropSurplus() {
	var holders []string
	var others []*applicationMember
	for _, m := range p.members {
		if m.chosen() && p.holdsData(m) {
			holders = append(holders, m.name)
		} else if m.chosen() {
			others = append(others, m)
		}
	}
	if len(holders) > p.wanted {
		p.blockedReason, p.blocked = v1.StalledDataSplit, fmt.Sprintf("its data is in %s, but colocate.clusters is %d; to give up the data "+
			"in all but one, run: shoal move application/%s -n %s --to MEMBER", util.JoinList(holders, longestList), p.wanted, p.Application.Name, p.Application.Namespace)
		return
	}
	slices.SortFunc(others, func(a, b *applicationMember) int {
		return cmp.Or(when(b.readable, 1)-when(a.readable, 1), byPreference(a, b), cmp.Compare(b.replicas, a.replicas), cmp.Compare(a.tieBreak, b.tieBreak))
	})
	for _, m := range others[min(len(others), p.wanted-len(holders)):] {
		m.role = ""
	}
}

// byPreference puts first the member that the placement prefers.
func byPreference(a, b *applicationMember) int {
	return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(b.weight, a.weight))
}

// isCandidate is true for a member that the application could be given now.
func (m *applicationMember) isCandidate() bool {
	return !m.chosen() && m.state == schedulable && m.readable && m.weight > 0
}

// best returns the preferred candidate in which the application fits, or else the one in which most of it does.
func (p *applicationPlan) best(considered func(*applicationMember) bool) (best *applicationMember) {
	candidates := slices.DeleteFunc(slices.Clone(p.members), func(m *applicationMember) bool { return !m.isCandidate() || !considered(m) })
	byRank := func(a, b *applicationMember) int {
		return cmp.Or(when(!p.isTrusted(a), 1)-when(!p.isTrusted(b), 1), byPreference(a, b))
	}
	slices.SortStableFunc(candidates, byRank)
	for _, m := range candidates {
		if best == nil {
			best = m
		}
		have := p.fitIn(best)
		if have.missing == 0 && byRank(best, m) < 0 {
			break // No later member can be better, so none need be measured.
		}
		next := p.fitIn(m)
		if cmp.Or(cmp.Compare(next.missing, have.missing), byRank(m, best), cmp.Compare(best.replicas, m.replicas),
			p.byJobs(m, best), cmp.Compare(have.headroom, next.headroom), cmp.Compare(m.tieBreak, best.tieBreak)) < 0 {
			best = m
		}
	}
	return best
}

// byJobs puts first the member in which the application's Jobs ran before its first choice.
func (p *applicationPlan) byJobs(a, b *applicationMember) int {
	return when(p.last.Choice == 0, when(b.name == p.JobsRanIn, 1)-when(a.name == p.JobsRanIn, 1))
}

// isTrusted is false for a member that has only just returned, or in which the application lately did not fit.
func (p *applicationPlan) isTrusted(m *applicationMember) bool {
	return !m.justReturned && (m.retry == nil || p.passed(m.retry.RetryAt.Time))
}

// improve replaces at most one member in which the application could stay, and only by one that can take all of it.
func (p *applicationPlan) improve() {
	chosen := slices.DeleteFunc(slices.Clone(p.members), func(m *applicationMember) bool {
		return m.last.Role != v1.RoleChosen || !m.chosen() || !m.readable || m.state > cordoned
	})
	slices.SortStableFunc(chosen, func(a, b *applicationMember) int { return byPreference(b, a) })
	for _, m := range chosen {
		if p.hasArrived(m) {
			m.retry = nil
		}
		short := p.isShort(m)
		nodesLost := short && p.fitIn(m).nodesLost && p.failover == v1.FailoverAutomatic
		if !nodesLost && (!p.movesByItself() || !short && !p.rebalances()) {
			continue
		}
		next := p.best(func(other *applicationMember) bool {
			return nodesLost || p.isTrusted(other) && (short || byPreference(other, m) < 0)
		})
		if next == nil {
			continue
		}
		if f := p.fitIn(next); f.nodesLost || f.missing > 0 && (!nodesLost || f.missing >= p.needInAll()) {
			p.wantsRoom = true
			continue
		}
		if m.role, next.role = "", v1.RoleChosen; short {
			m.retry = p.nextRetry(m.retry)
		}
		return
	}
}

func (p *applicationPlan) needInAll() int {
	return sum(p.parts, func(part *eligibility) int {
		if part == nil {
			return 0
		}
		return p.need(part)
	})
}

func (p *applicationPlan) nextRetry(last *v1.ApplicationRetry) *v1.ApplicationRetry {
	retry := &v1.ApplicationRetry{}
	if last != nil {
		retry.Attempts = last.Attempts + 1
	}
	retry.RetryAt = *util.Stamp(p.Now.Add(util.BackOff(firstRetry, retry.Attempts, longestRetry)))
	p.replanAt(retry.RetryAt.Time)
	return retry
}

// isShort is true for a chosen member in which the application no longer fits. Replicas that are pending only because
// their node has died do not count, for the member's own controller replaces them.
func (p *applicationPlan) isShort(m *applicationMember) bool {
	var pending, observed bool
	for i, own := range m.parts {
		if own == nil || followedChoice(p.parts[i].last) != p.last.Choice {
			continue
		}
		limited := own.last.Full != nil || own.last.Unavailable != nil
		pending = pending || own.last.PendingReplicas > 0 || p.parts[i].last.UnplacedReplicas > 0
		observed = observed || own.last.PendingReplicas > 0 && limited
	}
	return m.readable && pending && (observed || p.fitIn(m).missing > 0 || p.fitIn(m).nodesLost)
}

// movesByItself is false while a move that nothing forces would harm data, or could not be finished.
func (p *applicationPlan) movesByItself() bool {
	return !p.hasData && !p.moving() && p.whyImmovable() == ""
}

func (p *applicationPlan) whyImmovable() string {
	for i, part := range p.parts {
		switch name := p.Parts[i].Workload.GetName(); {
		case part == nil:
			return name + " cannot be planned"
		case part.leftAsItIs():
			return name + " is suspended or frozen"
		case part.last.Rollout != nil && part.last.Rollout.Phase == v1.RolloutProgressing:
			return name + " is being rolled out"
		}
	}
	return ""
}

func (p *applicationPlan) rebalances() bool {
	return !slices.ContainsFunc(p.parts, func(part *eligibility) bool { return part != nil && !part.rebalance })
}
