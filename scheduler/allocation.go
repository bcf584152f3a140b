package scheduler

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// allocation gives each member its share: the count that it is to have once all moves are done.
type allocation struct {
	*capacities
	timers
	members []*allocatedMember

	// desired is the workload's replicas with all extras, and unplaced is the part of them that no member may take.
	desired, unplaced int
	// whyUnplaced explains unplaced replicas where the members' reasons do not.
	whyUnplaced string
	// ordinalsUnsafe says why an ordinal could run twice. Nothing is written then.
	ordinalsUnsafe string

	// moveRequest is the move that a Migration asks for, and move is its state.
	moveRequest *v1.MoveRequest
	move        *v1.MoveStatus
}

type allocatedMember struct {
	*measuredMember
	// scheduling is revised for a member that cannot give up its ordinals.
	scheduling
	// observedLimits leaves out a limit whose retry is not needed.
	observedLimits
	// lostSince is when the member or all its nodes were lost. It is nil again once the member is back.
	lostSince *metav1.Time

	// baseShare is where a division starts that keeps replicas in place: the last share, after any Migration.
	baseShare int
	// share includes hotStandby and pending, which is the part for which no member has room.
	share, pending, hotStandby int
	placeholders               int
	// policyTier is the member's tier in the division. Under the Packed policy each member has its own.
	policyTier int
	// spreadCap is the most that the spread allows the member.
	spreadCap int
	// wantsRoom is true when more room in this member would change the allocation.
	wantsRoom bool
	// trial is true for a member without a share that runs one replica, to show whether the revision can run at all.
	trial bool

	// ordinals are those that the member is to run, and occupied are all that may be running there.
	ordinals, occupied ordinalRange
	// keepsClaims is true while the member's volume claims must outlast its pods.
	keepsClaims bool
	// restored is true in the first plan that sees the member's ordinals as they were in a backup.
	restored bool
}

func allocate(measured *capacities) *allocation {
	p := &allocation{capacities: measured, timers: measured.timers}
	p.members = extend(&p.buffers.allocated, measured.members, func(m *measuredMember) allocatedMember {
		next := allocatedMember{measuredMember: m, scheduling: m.scheduling, observedLimits: m.observedLimits, lostSince: m.lostAt, baseShare: m.lastShare}
		if m.nodesLost && m.lostAt == nil {
			next.lostSince = util.Stamp(p.Now)
		}
		return next
	})
	if p.set != nil {
		p.readOrdinals()
	}
	p.applyMoveRequest()
	if p.policy == v1.PolicyDuplicated {
		p.duplicate()
	} else {
		p.layout.divide(p)
	}
	for _, m := range p.members {
		if m.isBack() {
			m.lostSince = nil
		}
		if p.retryDue(m.full) && m.share <= int(m.full.Replicas) {
			m.full = nil // It is due for a retry, and none is needed.
		}
		p.addStandby(m)
		m.keepsClaims = m.restored || m.last.KeepsClaims && !m.handedOver()
	}
	p.layout.assignOrdinals(p)
	p.chooseTrial()
	p.dropUnneededLimits()
	return p
}

// writesBlocked is true when nothing may be written to any member.
func (p *allocation) writesBlocked() bool { return p.leftAsItIs() || p.ordinalsUnsafe != "" }

// divideReplicas is the division of replicas that have no fixed ordinals.
func (p *allocation) divideReplicas() {
	keep := p.keepsInPlace()
	all := p.boundsOf(keep)
	p.applyPolicy(all)
	p.desired = max(p.applySpread(all), sum(all, func(b bounds) int { return min(b.floor, p.leastForApplication(b.member)) }))
	if keep && p.connecting && sum(p.members, func(m *allocatedMember) int { return m.baseShare + m.replicasHigh }) == 0 {
		p.unplaced = p.desired // A first placement that lasts must not go to whichever member happens to connect first.
		return
	}
	p.unplaced = divide(all, p.desired)
	for _, b := range all {
		// A member that is merely full wants no room, or its reason would change with every pod of other workloads.
		m := b.member
		wasShort := keep && m.last.Reason == v1.ReasonNoRoom
		m.share, m.pending, m.spreadCap, m.policyTier = b.share, b.pending, b.spreadCap, b.Tier
		if m.capacity == 0 && p.leastForApplication(m) > 0 {
			m.pending = m.share
		}
		m.wantsRoom = b.wantsRoom || b.atCapacity && (wasShort || m.full != nil || m.lostPods > 0 || p.minSurviving() > 0)
	}
}

// keepsInPlace is true when running replicas stay where they are, whatever the weights say.
func (p *allocation) keepsInPlace() bool {
	if p.rebalanceRequest() != p.last.RebalancedFor {
		return false
	}
	if p.rebalance && p.policy != v1.PolicyWeighted {
		// Changes in free room move nothing, but a member that is back from being lost gets its part again.
		return !slices.ContainsFunc(p.members, func(m *allocatedMember) bool { return m.lostSince != nil && m.writable && m.capacity > 0 })
	}
	return !p.rebalance
}

func (p *allocation) rebalanceRequest() string {
	if p.writesBlocked() {
		return p.last.RebalancedFor
	}
	return cmp.Or(p.Workload.GetAnnotations()[v1.AnnotationRebalance], p.last.RebalancedFor)
}

// duplicate gives every member all the replicas, within its bounds.
func (p *allocation) duplicate() {
	for _, b := range p.boundsOf(false) {
		m, want := b.member, p.replicas
		if want > 0 {
			want = max(want, m.minReplicas)
		}
		m.share = min(want, b.ceiling)
		if m.state == readOnly {
			m.share = b.floor
		}
		m.pending = max(0, m.share-b.fits())
		m.wantsRoom = m.pending > 0
		p.desired += m.share
	}
	if p.desired == 0 {
		p.desired, p.unplaced = p.replicas, p.replicas
	}
}

// isBack is true for a member that no longer counts as lost. One whose nodes were lost shows that by having room, or a
// node again: other workloads may have filled it first.
func (m *allocatedMember) isBack() bool {
	wasUnreachable := m.last.Reason == v1.ReasonLost || m.last.Reason == v1.ReasonSettling
	return m.Conflict != "" || m.writable && (m.capacity > 0 || m.lostPods == 0 && (wasUnreachable || !m.NoUsableNode))
}

// overfull is true when the member must give up replicas that it cannot run, even during a rollout.
func (m *allocatedMember) overfull() bool { return m.replicas > m.share && m.replicas > m.capacity }

// addStandby tops a member's share up with running replicas or with placeholders, as far as it has room.
func (p *allocation) addStandby(m *allocatedMember) {
	if m.entry == nil || m.entry.Standby == nil || m.state == ineligible || m.state == readOnly {
		return
	}
	standby := m.entry.Standby
	if p.replicas == 0 || standby.Mode == v1.StandbyCold {
		return
	}
	want := min(portion(standby.Replicas, "100%", p.replicas, true), m.maxReplicas)
	extra := max(0, min(want, m.capacity)-m.share)
	m.wantsRoom = m.wantsRoom || m.share+extra < want
	switch {
	case standby.Mode == v1.StandbyWarm && m.state == schedulable:
		m.placeholders = extra
	case standby.Mode == v1.StandbyWarm:
		m.placeholders = min(extra, int(m.last.Placeholders))
	case m.state == schedulable:
		m.hotStandby = extra
	default:
		m.hotStandby = min(extra, int(m.last.StandbyReplicas))
	}
	m.share += m.hotStandby
	p.desired += m.hotStandby
}
