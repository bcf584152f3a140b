package scheduler

import (
	"slices"
	"time"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Plan decides where a workload's replicas belong, and what can safely be done about it now. It changes nothing that
// the input refers to.
func Plan(in Input) Decision {
	p := &plan{
		Input:     in,
		rules:     rulesOf(in.Workload),
		entries:   kinds.EntriesOf(&in.Workload.WorkloadSpec().Placement),
		namespace: in.Workload.GetNamespace(),
		last:      in.Workload.WorkloadStatus(),
	}
	storage := sitePool.Get().(*[]site)
	defer sitePool.Put(storage)

	p.checkOwnership()
	p.survey(storage)
	p.resumeRollout()
	p.measureCapacity()
	p.limitUnavailable()
	p.divide()
	p.chooseTrial()
	p.dropUnneededLimits()
	if !p.handsOff() {
		p.advanceRollout()
		p.pace()
	}
	steps := p.steps()
	p.followMove()
	p.askForSecondLook()
	status := p.status()
	return Decision{Steps: steps, Status: status, Claims: p.roomClaims(), HostGeneration: p.generation, WakeAt: p.wakeAt}
}

// plan is the working state of one call of Plan.
type plan struct {
	Input
	rules
	entries   kinds.Entries
	namespace string
	// last is the status that the last plan left.
	last  *v1.WorkloadStatus
	sites []*site

	// connecting is true while the controller has only just started, and has yet to hear from one of the
	// workload's members.
	connecting bool

	// generation is the mark for the copies.
	generation int64
	frozen     *v1.Freeze
	// invalid says why the workload cannot be planned as it stands.
	invalid string

	// good is the last good revision, and goal the one toward which members are being updated.
	good, goal string
	rollout    *v1.RolloutStatus
	ended      *v1.EndedRollout

	desired, unplaced int
	// unplacedWhy explains unplaced replicas where the members' reasons do not.
	unplacedWhy string

	// request is the move that a Migration asks for, and move its state.
	request *v1.MoveRequest
	move    *v1.MoveStatus

	wakeAt time.Time
}

// handsOff is true when nothing may be written to any member.
func (p *plan) handsOff() bool { return p.spec.Suspend || p.frozen != nil || p.invalid != "" }

// edited is true until a status describes the workload's present generation.
func (p *plan) edited() bool { return p.last.ObservedGeneration != p.Workload.GetGeneration() }

// anyConnecting also counts the members that the placement leaves out: one may run a set that was placed otherwise.
func (p *plan) anyConnecting() bool {
	return p.connecting || p.set != nil && slices.ContainsFunc(p.Members, func(m Member) bool {
		return m.Contact == Connecting && kinds.AllowsNamespace(m.Cluster, p.namespace)
	})
}

// restarting is true while the status that was stored says more than can be seen yet. Nothing new is recorded then.
func (p *plan) restarting() bool { return p.connecting && !p.edited() }

func (p *plan) site(name string) *site {
	for _, s := range p.sites {
		if s.name == name {
			return s
		}
	}
	return nil
}

func (p *plan) sum(of func(*site) int) (total int) {
	for _, s := range p.sites {
		total += of(s)
	}
	return total
}

func (p *plan) countSites(holds func(*site) bool) (n int) {
	for _, s := range p.sites {
		if holds(s) {
			n++
		}
	}
	return n
}

func (p *plan) anySite(holds func(*site) bool) bool { return slices.ContainsFunc(p.sites, holds) }

// when is a term of a sum: n if it holds, and else nothing.
func when(holds bool, n int) int {
	if holds {
		return n
	}
	return 0
}
