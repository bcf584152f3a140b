package simulation

import (
	"strconv"
	"time"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// edit draws a change that a user makes to a workload.
func (g *generator) edit() action {
	object := pick(g, g.workloads...)
	name := object.GetName()
	g.drawn++
	unique := strconv.Itoa(g.drawn + 1)
	switch g.IntN(15) {
	case 0, 1, 2, 3:
		return action{Scale: &scale{name, g.replicas(object)}}
	case 4, 5, 6:
		image := pick(g, "v"+unique, "v"+unique, "bad"+unique, "bad"+unique, "v"+unique+"big", "v1")
		if object.WorkloadKind() == v1.KindFleetReplicaSet { // A ReplicaSet would never replace its bad or big pods.
			image = "v" + unique
		}
		return action{SetImage: &setImage{name, image}}
	case 7, 8, 9:
		return action{SetPlacement: &setPlacement{name, g.placement(object, hasBlocks(object))}}
	case 10:
		return action{Annotate: &annotate{name, pick(g, v1.AnnotationRebalance, v1.AnnotationRetryRollout), unique}}
	case 11:
		return action{Pause: &pause{Workload: name, Paused: g.oneIn(2), Suspend: g.oneIn(3)}}
	case 12:
		if object.WorkloadKind() != v1.KindFleetStatefulSet {
			return action{Annotate: &annotate{name, v1.AnnotationAdopt, "true"}}
		}
		return action{SetPartition: &setPartition{name, g.Int32N(5)}}
	}
	order := g.Perm(len(g.members))
	request := v1.MoveRequest{ID: unique, From: g.members[order[0]], To: g.members[order[1]], Replicas: 1 + g.Int32N(2), StopFirst: g.oneIn(3)}
	return action{Move: &move{name, request, duration(pick(g, 0, 0, time.Second, 10*time.Second))}}
}

// operation draws something that an operator does to a member.
func (g *generator) operation() action {
	member, object := pick(g, g.members...), pick(g, g.workloads...)
	switch n := g.IntN(12); {
	case n == 0:
		return action{SuspendMember: &suspendMember{member, !g.oneIn(3)}}
	case n == 1:
		return action{RemoveMember: member}
	case n == 2:
		return action{CreateUnmanaged: &memberObject{member, object.GetName(), new(int32(2))}}
	case n == 3 && object.WorkloadKind() != v1.KindFleetStatefulSet:
		return action{ScaleCopy: &memberObject{member, object.GetName(), new(g.Int32N(8))}}
	case n == 4:
		return action{DeleteCopy: &memberObject{Member: member, Workload: object.GetName()}}
	}
	key := pick(g, v1.TaintCordoned, v1.TaintDrained, v1.TaintDrained, v1.TaintFenced, v1.TaintFenced)
	return action{Taint: &taint{member, key, g.duration()}}
}

func (g *generator) memberFault() action {
	member := pick(g, g.members...)
	kind := pick(g, "cutOff", "cutOff", "cutOff", "cutOffThreeTimes", "cutOffWithLaterMembers", "refuseCredentials",
		"staleCopies", "stalePods", "staleCaches",
		"stopControllers", "refusePods", "rejectWrites", "blockScheduling", "oneNodeDown", "allNodesDown",
		"delayWrite", "delayWriteAndLoseNext", "delayWriteAndKillSender", "cutOffAfterWriteAndKillSender", "loseReplyAndDelayNext")
	return action{MemberFault: &memberFault{kind, member, g.duration()}}
}

func (g *generator) hostFault() action {
	fault := &hostFault{Kind: "killController", For: duration(pick(g, time.Second, 8*time.Second, 45*time.Second))}
	switch g.IntN(12) {
	case 0:
		fault.Kind = "secondLeader"
	case 1:
		fault.Kind = "staleCacheAndSecondLeader"
	case 2:
		fault.Kind = "down"
	case 3:
		fault.Kind = "loseReplies"
	case 4:
		fault.Kind = "staleCache"
	case 5:
		fault.Kind, fault.For = "backUpAndRestore", g.duration()
	case 6:
		fault.Kind, fault.For = "rebuild", 0
	}
	return action{HostFault: fault}
}
