// Package scheduler decides where a workload's replicas run. It is pure: Plan takes values and a time, and returns
// values. Later versions may add fields to its types.
package scheduler

import (
	"time"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Decision is what Plan makes of an Input.
type Decision struct {
	// Status reports the settled shares and their reasons, and holds the state that the next Plan starts from.
	Status v1.WorkloadStatus
	// Steps says, for each member that may be written now, what it is safe to give it.
	Steps []Step
	// Claims lists the room to keep for the workload in each member.
	Claims []Claim
	// HostGeneration is the generation mark for the copies.
	HostGeneration int64
	// WakeAt is when to plan again if nothing happens. Zero is never.
	WakeAt time.Time
}

// Step is what a member's copy should be now. It often equals what the copy is.
type Step struct {
	Member string
	// Remove deletes the copy. The fields that describe it then mean nothing.
	Remove bool
	// AfterStatus steps are safe only once Decision.Status is stored, by compare-and-swap.
	AfterStatus bool
	// AfterDependencies steps start pods, so they wait until the member has the dependencies of their revision.
	AfterDependencies bool
	// Shrinks steps were planned from the copy's status, so any change to the copy cancels them.
	Shrinks bool
	// Force asks for a write even where nothing differs, to undo drift or to keep an earlier write from taking effect.
	Force bool
	// Serial is the serial that the write gives the copy.
	Serial int64
	// QuotaRetry is to be given to the next Plan. Losing it only starts the retries again.
	QuotaRetry QuotaRetry

	Revision string
	Replicas int32
	// Placeholders is the count of Warm standby pods.
	Placeholders int32
	// MaxUnavailable, if above zero, replaces a Deployment's own.
	MaxUnavailable int32
	// FirstOrdinal, Partition and KeepClaims are for a StatefulSet.
	FirstOrdinal int32
	Partition    int32
	KeepClaims   bool
	// DeletePod is a StatefulSet's pod that its controller would wait for without end. It is to be deleted once the
	// copy is as the step describes, unless it was not Ready and has become so.
	DeletePod *OrdinalPod
}

// Claim is the room that a workload needs in a member.
type Claim struct {
	Member string
	// Replicas counts the pods, bound or yet to come, that were found to fit and are going to be written.
	Replicas int32
	// Placeholders counts the Warm standby pods besides them.
	Placeholders int32
	// WantsMore is true when more room in this member would change the plan.
	WantsMore bool
}
