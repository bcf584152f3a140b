package scheduler

import (
	"encoding/json"
	"fmt"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// beginMove changes the shares once for the move that a Migration asks for, and once more to undo it. The division
// then keeps them, and the usual steps carry the move out.
func (p *plan) beginMove() {
	text := p.Workload.GetAnnotations()[v1.AnnotationMove]
	if text == "" {
		return
	}
	request := &v1.MoveRequest{}
	if err := json.Unmarshal([]byte(text), request); err != nil || request.Replicas < 1 || request.From == request.To {
		p.move = &v1.MoveStatus{ID: request.ID, Phase: v1.MoveRefused, Message: "the annotation " + v1.AnnotationMove + " is not a valid move"}
		return
	}
	p.request, p.move = request, &v1.MoveStatus{ID: request.ID, Phase: v1.MoveWaiting}
	if last := p.last.Move; last != nil && last.ID == request.ID {
		p.move = new(*last)
	}

	from, to := p.site(request.From), p.site(request.To)
	switch phase := p.move.Phase; {
	case phase == v1.MoveWaiting && request.Undo:
		p.move.Phase, p.move.Message = v1.MoveUndone, "nothing had moved"
	case phase == v1.MoveWaiting:
		p.startMove(from, to)
	case request.Undo && (phase == v1.MoveRunning || phase == v1.MoveDone):
		p.undoMove(from, to)
	}
}

func (p *plan) startMove(from, to *site) {
	if why := p.whyRefuseMove(from, to); why != "" {
		p.move.Phase, p.move.Message = v1.MoveRefused, why
		return
	}
	n := int(p.request.Replicas)
	var moved span
	if p.adjoining() {
		moved = span{from.ordinals.end - n, from.ordinals.end}
		if !to.ordinals.empty() && to.ordinals.end == from.ordinals.start {
			moved = span{from.ordinals.start, from.ordinals.start + n}
		}
	}
	if p.move.Message = p.whyMoveWaits(from, to, moved); p.move.Message != "" {
		return
	}
	from.held, to.held = from.held-n, to.held+n
	if p.adjoining() {
		from.ordinals, to.ordinals = from.ordinals.without(moved), to.ordinals.hull(moved)
	}
	p.move.Phase, p.move.Goal, p.move.Ordinals = v1.MoveRunning, int32(to.held), moved.toRange()
}

func (p *plan) whyRefuseMove(from, to *site) string {
	r := p.request
	n, held := int(r.Replicas), 0
	if from != nil {
		held = from.held
	}
	switch {
	case p.policy == v1.PolicyDuplicated:
		return "the policy Duplicated runs all replicas in every member, so none can move"
	case p.rebalance && !p.adjoining():
		return "the weights would undo the move: set spec.placement.rebalance to false first, or change the weights instead"
	case held < n:
		return fmt.Sprintf("%s has %s of this workload, fewer than the %d to move", r.From, util.Pluralize(held, "replica"), n)
	case to == nil:
		return r.To + " is not a member that the workload's placement selects"
	case to.known && to.standing != open && to.reason != v1.ReasonSettling, to.unwanted:
		return r.To + " takes no replicas: " + to.why
	case to.held+n > to.max:
		return fmt.Sprintf("%s may have at most %s", r.To, util.Pluralize(to.max, "replica"))
	case held-n < from.min:
		return fmt.Sprintf("%s must keep its minReplicas of %d", r.From, from.min)
	}
	return ""
}

func (p *plan) whyMoveWaits(from, to *site, moved span) string {
	for _, s := range []*site{from, to} {
		if !s.writable {
			return fmt.Sprintf("waiting for %s: %s", s.name, s.why)
		}
	}
	switch {
	case p.handsOff():
		return "waiting while the workload is suspended or frozen"
	case p.rolling():
		return "waiting for the rollout to end"
	case p.adjoining() && !to.canHold(moved):
		return fmt.Sprintf("%s holds %s, which %s would not adjoin; only an empty or adjoining member can take it",
			to.name, to.foothold(), moved)
	case to.held+int(p.request.Replicas) > to.capacity:
		to.wantsRoom = true
		return fmt.Sprintf("waiting for room in %s, which has %s", to.name, p.whyNoRoom(to))
	}
	return ""
}

func (p *plan) undoMove(from, to *site) {
	p.move.Phase = v1.MoveUndoing
	if from == nil || to == nil {
		return
	}
	back := max(0, min(int(p.request.Replicas), to.held-int(p.move.Goal-p.request.Replicas)))
	if p.adjoining() {
		moved := spanOf(p.move.Ordinals).intersect(to.ordinals)
		atEnd := moved.start == to.ordinals.start || moved.end == to.ordinals.end
		if moved.empty() || !atEnd || !from.canHold(moved) {
			p.move.Phase, p.move.Message = v1.MoveUndone, "the ranges have changed since, so the ordinals stay in "+to.name
			return
		}
		from.ordinals, to.ordinals = from.ordinals.hull(moved), to.ordinals.without(moved)
		back = moved.size()
	}
	from.held, to.held = from.held+back, to.held-back
}

// moveEnds returns who gives and who takes in the move under way.
func (p *plan) moveEnds() (giver, taker *site) {
	switch {
	case p.request == nil:
	case p.move.Phase == v1.MoveRunning:
		return p.site(p.request.From), p.site(p.request.To)
	case p.move.Phase == v1.MoveUndoing:
		return p.site(p.request.To), p.site(p.request.From)
	}
	return nil, nil
}

// stopsFirst is true for the giver of a stop-first move, when it may shrink without replacements.
func (p *plan) stopsFirst(s *site) bool {
	giver, _ := p.moveEnds()
	return s == giver && p.shedsFirst(s) && !s.midUpdate()
}

func (p *plan) startsLast(s *site) bool {
	giver, taker := p.moveEnds()
	return s == taker && giver != nil && p.shedsFirst(giver) && !giver.hasShed()
}

// shedsFirst is false for a giver with more to give than the move's replicas: the rest must start elsewhere first.
func (p *plan) shedsFirst(giver *site) bool {
	return p.request.StopFirst && giver.count-giver.share <= int(p.request.Replicas)
}

// hasShed is true when the member runs no more than its share.
func (s *site) hasShed() bool {
	return s.known && s.high <= s.share && int(s.Pods.Bound+s.Pods.Terminating) <= s.share
}

// followMove says what a move waits for, or that it has ended.
func (p *plan) followMove() {
	if p.request == nil || p.move.Phase != v1.MoveRunning && p.move.Phase != v1.MoveUndoing {
		return
	}
	giver, taker := p.moveEnds()
	running := p.move.Phase == v1.MoveRunning
	goal := int(p.move.Goal)
	if !running && taker != nil {
		goal = taker.share - taker.pending
	}
	switch {
	case running && taker == nil:
		p.move.Message = p.request.To + " is no longer one of the workload's members"
	case taker != nil && taker.available < goal:
		p.move.Message = fmt.Sprintf("%d of %d available in %s", taker.available, goal, taker.name)
		if why := p.troubleOf(taker); why != "" {
			p.move.Message += ": " + why
		}
	case giver != nil && !giver.hasShed():
		p.move.Message = "waiting for the replicas in " + giver.name + " to stop"
	case running:
		p.move.Phase, p.move.Message = v1.MoveDone, ""
	default:
		p.move.Phase, p.move.Message = v1.MoveUndone, ""
	}
}
