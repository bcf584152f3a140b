package scheduler

import (
	"fmt"
	"time"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// maxColocated bounds the time for which fitting one application keeps all other plans waiting.
const maxColocated = 250

// ApplicationInput is all that PlanApplication knows.
type ApplicationInput struct {
	Now time.Time
	// Application is the host object. Its status is that of the last ApplicationDecision.
	Application *v1.FleetApplication
	// StoredChoice is the choice in the status that the host is known to have.
	StoredChoice int64
	// Parts are the application's workloads, sorted by name and kind.
	Parts []Part
	// JobsRanIn names the member in which Jobs of the application have just run, before it had any member. The first
	// choice prefers it to its equals, because a hook may have left something there that the workloads need.
	JobsRanIn string
	// Space measures a member that answers. It is a function because that is costly, and needed only where the choice
	// may change. It is called at most once for each member.
	Space func(member string) Space
}

// Part is one of an application's workloads.
type Part struct {
	// Input is what Plan would be given. Its Application and its members' Room are not read, nor are the members at all
	// unless the application is colocated.
	Input
	// StoredChoice is the application's choice in the workload's status, as the host is known to have it.
	StoredChoice int64
}

// ApplicationDecision is what PlanApplication makes of an ApplicationInput.
type ApplicationDecision struct {
	// Status names the chosen members, and holds the state that the next decision starts from.
	Status v1.ApplicationStatus
	// Claims lists, for each of Parts, the room that it will need in the members that have just been chosen. That room
	// is to be kept until the workload's own next plan.
	Claims [][]Claim
	// WantsRoom is true when more room in some member could change the choice.
	WantsRoom bool
	// WakeAt is when to plan again if nothing happens. Zero is never.
	WakeAt time.Time
}

// PlanApplication chooses the members of a colocated application, and sums up the status of any application's workloads.
// Plan then moves each workload to the chosen members. It changes nothing that the input refers to.
//
// It goes through the files that begin with application_, in the order of the calls below.
func PlanApplication(in ApplicationInput) ApplicationDecision {
	p := &applicationPlan{ApplicationInput: in, timers: timers{now: in.Now}, last: &in.Application.Status, wanted: kinds.ColocatedIn(in.Application)}
	if p.wanted > 0 && len(in.Parts) > maxColocated {
		p.blockedReason, p.blocked = v1.StalledApplicationConflict, fmt.Sprintf("it has %d workloads, and at most %d can be colocated; "+
			"remove the label %s from some", len(in.Parts), maxColocated, v1.LabelApplication)
	} else if p.wanted > 0 {
		defer p.observeParts()() // What may each member do for all the workloads?
		if p.connecting {
			return ApplicationDecision{Status: *p.last} // The last status knows more than can be seen yet.
		}
		p.choose()  // Which members should it run in?
		p.release() // Which may give their replicas up now?
	}
	status := p.report() // What does the operator read?
	return ApplicationDecision{Status: status, Claims: p.claims(), WantsRoom: p.wantsRoom, WakeAt: p.earliest}
}

// applicationPlan is the state of one call of PlanApplication. Each step writes only its own group of fields.
type applicationPlan struct {
	ApplicationInput
	timers
	last *v1.ApplicationStatus
	// wanted is the number of members, or 0 without colocation.
	wanted int

	// parts has an entry for each of Parts, which is nil for a workload that cannot be planned.
	parts []*eligibility
	// members are those that concern any of the workloads, sorted by name.
	members                          []*applicationMember
	connecting, hasData, hasOrdinals bool
	failover                         v1.FailoverMode

	// blocked says why nothing is chosen, and blockedReason is set if that needs an operator.
	blocked, blockedReason string
	choice                 int64
	move                   *v1.MoveStatus
	wantsRoom              bool
}

// claims is nil unless a member has just been chosen.
func (p *applicationPlan) claims() (claims [][]Claim) {
	for _, m := range p.members {
		if m.role != v1.RoleChosen || m.last.Role == v1.RoleChosen || !m.readable {
			continue
		}
		if claims == nil {
			claims = make([][]Claim, len(p.parts))
		}
		for i, part := range p.parts {
			if part != nil {
				claims[i] = append(claims[i], Claim{Member: m.name, Replicas: int32(p.need(part))})
			}
		}
	}
	return claims
}
