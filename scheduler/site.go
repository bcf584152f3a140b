package scheduler

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// site is the working state of one member in one plan.
type site struct {
	*Member
	name string
	// last is the member's entry in the last status; never nil.
	last  *v1.ClusterStatus
	entry *v1.ClusterEntry
	// order is the entry's place in the placement, or -1 without one.
	order int

	standing standing
	// reason and why explain a standing other than open; divide explains the rest.
	reason v1.ShareReason
	why    string
	// known is true when the member is read, and writable when it may be written too.
	known, writable bool
	// unwanted is true when the member should not even keep a copy.
	unwanted bool
	fenced   bool
	lostAt   *metav1.Time
	// reluctant members grow only by what fits nowhere else.
	reluctant bool

	// count is the copy's replica count. A write that is not settled may leave anything from low to high.
	count, low, high int
	ready, available int
	write            *v1.RecordedWrite
	// inDoubt is true when an earlier write may still land.
	inDoubt  bool
	regrowth *v1.Regrowth
	// held is the share from which a division that keeps replicas in place starts.
	held int

	// capacity is the most replicas that fit, and stuck the number asked of the member that will not run there.
	capacity, stuck int
	// lostPods have been on nodes that are not Ready for failoverAfter.
	lostPods int
	full     *v1.ObservedLimit
	// failing replicas have been unavailable for unavailableAfter, and unavailable is the limit that follows.
	failing     int
	unavailable *v1.ObservedLimit
	// trial is true for a member without a share that runs one replica, to show whether the revision can run at all.
	trial bool

	// seat has the entry's weight, minimum and tier. Its count is the division's, not the copy's.
	seat
	// max is the entry's limit on the share, and spreadCap the spread's.
	max, spreadCap int
	// share is the settled count, and pending the part of it for which no member has room.
	share, pending           int
	hotStandby, placeholders int
	// atCapacity is true when the share takes all the room, and wantsRoom when more would change the plan.
	atCapacity, wantsRoom bool

	// ordinals are those that the member is to run, claimed all that may be running there, and nextRange those that
	// are safe now.
	ordinals, claimed, nextRange span
	// keepsClaims is true while its volume claims must outlast its pods.
	keepsClaims bool
	// startsEmpty asks for a copy at zero replicas, which a later plan grows.
	startsEmpty bool

	// update is set while a rollout attends to the member.
	update *v1.ClusterUpdate
	// updated is set from when the member has been updated until the rollout ends.
	updated *v1.UpdatedCluster
	// revision and partition are what the copy is to have now.
	revision  string
	partition int
	// target is the count that is safe now.
	target int
	drift  *v1.Drift
	// waits says what keeps the member from its share.
	waits string
}

// strandedReady counts the pods that still claim to be Ready on a node that is not.
func (s *site) strandedReady() (n int) {
	for _, pod := range s.Pods.Stranded {
		n += when(pod.Ready, 1)
	}
	return n
}

// readyOnLiveNodes counts the pods that are Ready on a node that is.
func (s *site) readyOnLiveNodes() int { return int(s.Pods.Ready) - s.strandedReady() }

// counts is true when the site's replicas are part of the fleet's total.
func (s *site) counts() bool { return s.known && !s.fenced && s.reason != v1.ReasonSettling }
