package scheduler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func (p *applicationPlan) moving() bool { return p.move != nil && p.move.Phase == v1.MoveRunning }

// applyMoveRequest carries a request out once, or refuses it. It never waits, because a move that began much later would
// surprise the operator with empty volumes.
func (p *applicationPlan) applyMoveRequest() (moved bool) {
	text := p.Application.Annotations[v1.AnnotationMove]
	if text == "" {
		if !p.moving() {
			p.move = nil
		}
		return false
	}
	var request v1.MoveRequest
	err := json.Unmarshal([]byte(text), &request)
	if p.move != nil && p.move.ID == request.ID {
		return false
	}
	to := find(p.members, request.To)
	leaving := slices.DeleteFunc(slices.Clone(p.members), func(m *applicationMember) bool {
		return !m.chosen() || m == to || p.wanted > 1 && m.name != request.From
	})
	why := "the annotation " + v1.AnnotationMove + " is not a valid move"
	if err == nil && request.To != "" {
		why = cmp.Or(p.whyRefuseTarget(request, to), p.whyRefuseSources(request, to, leaving), p.whyImmovable())
	}
	if why != "" {
		if !p.moving() || !p.hasData { // Otherwise the data of the move under way would stop following.
			p.move = &v1.MoveStatus{ID: request.ID, Phase: v1.MoveRefused, Message: why}
		}
		return false
	}
	for _, m := range leaving {
		m.role = ""
	}
	to.role, p.move = v1.RoleChosen, &v1.MoveStatus{ID: request.ID, Phase: v1.MoveRunning, To: to.name}
	return true
}

func (p *applicationPlan) whyRefuseTarget(request v1.MoveRequest, to *applicationMember) string {
	switch {
	case to == nil:
		return request.To + " is not a member that the application's placement selects"
	case to.state != schedulable:
		return to.name + " takes no replicas: " + to.message
	case to.chosen() && count(p.members, (*applicationMember).chosen) <= p.wanted:
		return "the application runs in " + to.name + " already"
	case p.fitIn(to).missing > 0:
		return fmt.Sprintf("%s has no room for all its workloads; %s", to.name, p.fitIn(to).why)
	}
	return ""
}

func (p *applicationPlan) whyRefuseSources(request v1.MoveRequest, to *applicationMember, leaving []*applicationMember) string {
	if p.wanted > 1 && len(leaving) == 0 {
		return fmt.Sprintf("the application runs in %d members, and %q is not one of them; name the one to leave with --from", p.wanted, request.From)
	}
	for _, m := range leaving {
		switch {
		case !m.readable && p.hasOrdinals:
			return m.name + " cannot be read, so its ordinals cannot be stopped; if its nodes are off, fence it"
		case m.state == readOnly:
			return m.name + " cannot be changed: " + m.message
		case to != nil && !p.hasData && p.rebalances() && m.state == schedulable && byPreference(m, to) < 0:
			return fmt.Sprintf("the placement prefers %s, and would undo the move: set spec.placement.rebalance to false first, or change the placement instead", m.name)
		}
	}
	return ""
}

// followMove ends a move once its sources are empty, or its target is no longer chosen.
func (p *applicationPlan) followMove() {
	if !p.moving() {
		return
	}
	p.move = new(*p.move)
	switch to := find(p.members, p.move.To); {
	case to == nil || !to.chosen():
		p.move.Phase, p.move.Message = v1.MoveUndone, p.move.To+" can no longer take the application"
	case p.hasArrived(to) && !slices.ContainsFunc(p.members, func(m *applicationMember) bool { return !m.chosen() && p.keepsReplicas(m) }):
		p.move.Phase = v1.MoveDone
	}
}

// keepsReplicas is true for a member that a move waits for. One that cannot be read is waited for only if it has ordinals.
func (p *applicationPlan) keepsReplicas(m *applicationMember) bool {
	return !m.fenced && m.anyPart(func(own *eligibleMember) bool {
		return own.replicasHigh > 0 || own.last.Ordinals != nil && p.hasOrdinals
	})
}
