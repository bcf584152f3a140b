package scheduler

import (
	"encoding/json"
	"fmt"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// applyMoveRequest changes the base shares once for the move that a Migration asks for, and once more to undo it. The
// division then keeps them, and the usual steps carry the move out.
func (p *allocation) applyMoveRequest() {
	text := p.Workload.GetAnnotations()[v1.AnnotationMove]
	if text == "" {
		return
	}
	request := &v1.MoveRequest{}
	if err := json.Unmarshal([]byte(text), request); err != nil || request.Replicas < 1 || request.From == request.To {
		p.move = &v1.MoveStatus{ID: request.ID, Phase: v1.MoveRefused, Message: "the annotation " + v1.AnnotationMove + " is not a valid move"}
		return
	}
	p.moveRequest, p.move = request, &v1.MoveStatus{ID: request.ID, Phase: v1.MoveWaiting}
	if last := p.last.Move; last != nil && last.ID == request.ID {
		p.move = new(*last)
	}

	from, to := find(p.members, request.From), find(p.members, request.To)
	switch phase := p.move.Phase; {
	case phase == v1.MoveWaiting && request.Undo:
		p.move.Phase, p.move.Message = v1.MoveUndone, "nothing had moved"
	case phase == v1.MoveWaiting:
		p.startMove(from, to)
	case request.Undo && (phase == v1.MoveRunning || phase == v1.MoveDone):
		p.undoMove(from, to)
	}
}

func (p *allocation) startMove(from, to *allocatedMember) {
	if why := p.whyRefuseMove(from, to); why != "" {
		p.move.Phase, p.move.Message = v1.MoveRefused, why
		return
	}
	n := int(p.moveRequest.Replicas)
	var moved ordinalRange
	if p.layout.pinsOrdinals() {
		moved = ordinalRange{from.ordinals.end - n, from.ordinals.end}
		if !to.ordinals.empty() && to.ordinals.end == from.ordinals.start {
			moved = ordinalRange{from.ordinals.start, from.ordinals.start + n}
		}
	}
	wait := p.waitToMove(from, to, moved)
	to.wantsRoom = wait.reason == moveAfterRoom
	if p.move.Message = wait.String(); wait.waiting() {
		return
	}
	from.baseShare, to.baseShare = from.baseShare-n, to.baseShare+n
	if p.layout.pinsOrdinals() {
		from.ordinals, to.ordinals = from.ordinals.without(moved), to.ordinals.cover(moved)
	}
	p.move.Phase, p.move.Goal, p.move.Ordinals = v1.MoveRunning, int32(to.baseShare), moved.toAPI()
}

func (p *allocation) whyRefuseMove(from, to *allocatedMember) string {
	r := p.moveRequest
	n, has := int(r.Replicas), 0
	if from != nil {
		has = from.baseShare
	}
	switch {
	case p.policy == v1.PolicyDuplicated:
		return "the policy Duplicated runs all replicas in every member, so none can move"
	case p.rebalance && !p.layout.pinsOrdinals():
		return "the weights would undo the move: set spec.placement.rebalance to false first, or change the weights instead"
	case has < n:
		return fmt.Sprintf("%s has %s of this workload, fewer than the %d to move", r.From, util.Pluralize(has, "replica"), n)
	case to == nil:
		return r.To + " is not a member that the workload's placement selects"
	case to.readable && to.state != schedulable && to.reason != v1.ReasonSettling, to.unwanted:
		return r.To + " takes no replicas: " + to.message
	case to.baseShare+n > to.maxReplicas:
		return fmt.Sprintf("%s may have at most %s", r.To, util.Pluralize(to.maxReplicas, "replica"))
	case has-n < from.minReplicas:
		return fmt.Sprintf("%s must keep its minReplicas of %d", r.From, from.minReplicas)
	}
	return ""
}

func (p *allocation) waitToMove(from, to *allocatedMember, moved ordinalRange) wait {
	for _, m := range []*allocatedMember{from, to} {
		if !m.writable {
			return wait{reason: moveAfterMemberWritable, member: m.name, cause: m.message}
		}
	}
	switch {
	case p.writesBlocked():
		return wait{reason: moveAfterWorkloadWritable}
	case p.rolling():
		return wait{reason: moveAfterRollout}
	case p.layout.pinsOrdinals() && !to.canHold(moved):
		return wait{reason: moveAfterAdjoining, member: to.name, held: to.heldRange(), ordinals: moved}
	case to.baseShare+int(p.moveRequest.Replicas) > to.capacity && fromWrite(to.full):
		return wait{reason: moveAfterMemberWritable, member: to.name, cause: p.describeCapacity(to)}
	case to.baseShare+int(p.moveRequest.Replicas) > to.capacity:
		return wait{reason: moveAfterRoom, member: to.name, cause: p.describeCapacity(to)}
	}
	return wait{}
}

func (p *allocation) undoMove(from, to *allocatedMember) {
	p.move.Phase = v1.MoveUndoing
	if from == nil || to == nil {
		return
	}
	back := max(0, min(int(p.moveRequest.Replicas), to.baseShare-int(p.move.Goal-p.moveRequest.Replicas)))
	if p.layout.pinsOrdinals() {
		moved := rangeOf(p.move.Ordinals).intersect(to.ordinals)
		atEnd := moved.start == to.ordinals.start || moved.end == to.ordinals.end
		if moved.empty() || !atEnd || !from.canHold(moved) {
			p.move.Phase, p.move.Message = v1.MoveUndone, "the ranges have changed since, so the ordinals stay in "+to.name
			return
		}
		from.ordinals, to.ordinals = from.ordinals.cover(moved), to.ordinals.without(moved)
		back = moved.size()
	}
	from.baseShare, to.baseShare = from.baseShare+back, to.baseShare-back
}

// moveEnds names the members that replicas are moving from and to, and is false while none are.
func (p *allocation) moveEnds() (source, target string, moving bool) {
	switch {
	case p.moveRequest == nil:
	case p.move.Phase == v1.MoveRunning:
		return p.moveRequest.From, p.moveRequest.To, true
	case p.move.Phase == v1.MoveUndoing:
		return p.moveRequest.To, p.moveRequest.From, true
	}
	return "", "", false
}

// stopsFirst is true for the source of a stop-first move. It is false if the source has more to give up than the move's
// replicas, because the rest must start elsewhere first.
func (p *allocation) stopsFirst(m *allocatedMember) bool {
	source, _, moving := p.moveEnds()
	return moving && m.name == source && p.moveRequest.StopFirst && m.replicas-m.share <= int(p.moveRequest.Replicas)
}

// startsLast is true for the target of a stop-first move, until the source's pods have stopped.
func (p *allocation) startsLast(m *allocatedMember) bool {
	sourceName, target, moving := p.moveEnds()
	if !moving || m.name != target {
		return false
	}
	source := find(p.members, sourceName)
	return source != nil && p.stopsFirst(source) && !source.hasShrunk()
}

// hasShrunk is true when the member runs no more pods than its share.
func (m *allocatedMember) hasShrunk() bool {
	return m.readable && m.replicasHigh <= m.share && int(m.Pods.Bound+m.Pods.Terminating) <= m.share
}
