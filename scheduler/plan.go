package scheduler

import (
	"slices"
	"time"

	"shoal.dev/shoal/internal/fleetapi"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Plan decides where a workload's replicas belong, and what can safely be done about it now. It changes nothing that
// the input refers to.
func Plan(in Input) Decision {
	p := &plan{Input: in, rules: rulesOf(in.Workload), last: in.Workload.WorkloadStatus()}
	p.entries, p.namespace = fleetapi.EntriesOf(&p.spec.Placement), in.Workload.GetNamespace()
	storage := sitePool.Get().(*[]site)
	defer sitePool.Put(storage)

	p.checkOwnership()
	p.survey(storage)
	p.resumeRollout()
	p.measureCapacity()
	p.divide()
	if !p.handsOff() {
		p.advanceRollout()
		p.pace()
	}
	steps := p.steps()
	p.followMove()
	p.askForSecondLook()
	return Decision{Steps: steps, Status: p.status(), Claims: p.claims(), HostGeneration: p.generation, WakeAt: p.wakeAt}
}

// plan is the working state of one call of Plan.
type plan struct {
	Input
	rules
	entries   fleetapi.Entries
	namespace string
	last      *v1.WorkloadStatus
	sites     []*site

	// connecting is true while the controller has only just started, and has yet to hear from one of the
	// workload's members.
	connecting bool

	generation int64
	frozen     *v1.Freeze
	// invalid says why the workload cannot be planned as it stands.
	invalid string

	// good is the last good revision, and goal the one toward which members are being updated.
	good, goal string
	rollout    *v1.RolloutStatus

	desired, unplaced int
	// unplacedWhy explains unplaced replicas where the members' reasons do not.
	unplacedWhy string
	request     *v1.MoveRequest
	move        *v1.MoveStatus

	wakeAt time.Time
}

// handsOff is true when nothing may be written to any member.
func (p *plan) handsOff() bool { return p.spec.Suspend || p.frozen != nil || p.invalid != "" }

// due reports whether the time has come, and otherwise asks to be woken then.
func (p *plan) due(at time.Time) bool {
	if !at.After(p.Now) {
		return true
	}
	if p.wakeAt.IsZero() || at.Before(p.wakeAt) {
		p.wakeAt = at
	}
	return false
}

const secondLook = time.Second

// askForSecondLook follows a change of memory on which the next plan acts, since no event may come to prompt that
// plan: room is predicted for another template once a rollout stops, and pods are known to be stuck once pending.
func (p *plan) askForSecondLook() {
	if fleetapi.RolloutStopped(p.rollout) != fleetapi.RolloutStopped(p.last.Rollout) || p.good != p.last.CurrentRevision && p.spec.Paused ||
		slices.ContainsFunc(p.sites, func(s *site) bool { return s.known && s.pending != int(s.last.PendingReplicas) }) {
		p.due(p.Now.Add(secondLook))
	}
}

// edited is true until a status describes the workload's present generation.
func (p *plan) edited() bool { return p.last.ObservedGeneration != p.Workload.GetGeneration() }

// anyConnecting also counts the members that the placement leaves out: one may run a set that was placed otherwise.
func (p *plan) anyConnecting() bool {
	return p.connecting || p.set != nil && slices.ContainsFunc(p.Members, func(m Member) bool {
		return m.Contact == Connecting && fleetapi.AllowsNamespace(m.Cluster, p.namespace)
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

// claims asks for the room of what was found to fit.
func (p *plan) claims() []Claim {
	claims := make([]Claim, 0, p.sum(func(s *site) int { return when(s.share > 0, 1) }))
	for _, s := range p.sites {
		claim := Claim{Member: s.name, Replicas: int32(s.share - s.pending), Placeholders: int32(s.placeholders), WantsMore: s.wantsRoom}
		if s.known && !p.handsOff() && (claim.Replicas+claim.Placeholders > 0 || claim.WantsMore) {
			claims = append(claims, claim)
		}
	}
	return claims
}

func when(holds bool, n int) int {
	if holds {
		return n
	}
	return 0
}
