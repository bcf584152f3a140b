package scheduler

import (
	"fmt"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// moveStatus says what a move that has begun waits for, or that it has ended.
func (p *report) moveStatus() *v1.MoveStatus {
	sourceName, targetName, moving := p.moveEnds()
	if !moving {
		return p.move
	}
	move, source, target := *p.move, find(p.members, sourceName), find(p.members, targetName)
	undoing, goal := move.Phase == v1.MoveUndoing, int(move.Goal)
	if undoing && target != nil {
		goal = target.share - target.pending
	}
	switch {
	case !undoing && target == nil:
		move.Message = targetName + " is no longer one of the workload's members"
	case target != nil && target.available < goal:
		move.Message = fmt.Sprintf("%d of %d available in %s", target.available, goal, targetName)
		if target.problem != "" {
			move.Message += ": " + target.problem
		}
	case source != nil && !source.hasShrunk():
		move.Message = wait{reason: moveAfterSourceStops, member: sourceName}.String()
	case undoing:
		move.Phase, move.Message = v1.MoveUndone, ""
	default:
		move.Phase, move.Message = v1.MoveDone, ""
	}
	return &move
}
