package simulation

import (
	"strconv"
	"time"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// edit draws a change that a user makes to a workload.
func (d *dice) edit() action {
	object := pick(d, d.workloads...)
	name := object.GetName()
	d.drawn++
	unique := strconv.Itoa(d.drawn + 1)
	switch d.IntN(15) {
	case 0, 1, 2, 3:
		return action{Scale: &scale{name, d.replicas(object)}}
	case 4, 5, 6:
		image := pick(d, "v"+unique, "v"+unique, "bad"+unique, "bad"+unique, "v"+unique+"big", "v1")
		if object.WorkloadKind() == v1.KindFleetReplicaSet { // A ReplicaSet would never replace its bad or big pods.
			image = "v" + unique
		}
		return action{SetImage: &setImage{name, image}}
	case 7, 8, 9:
		return action{SetPlacement: &setPlacement{name, d.placement(object, hasBlocks(object))}}
	case 10:
		return action{Annotate: &annotate{name, pick(d, v1.AnnotationRebalance, v1.AnnotationRetryRollout), unique}}
	case 11:
		return action{Pause: &pause{Workload: name, Paused: d.oneIn(2), Suspend: d.oneIn(3)}}
	case 12:
		if object.WorkloadKind() != v1.KindFleetStatefulSet {
			return action{Annotate: &annotate{name, v1.AnnotationAdopt, "true"}}
		}
		return action{SetPartition: &setPartition{name, d.Int32N(5)}}
	}
	order := d.Perm(len(d.members))
	request := v1.MoveRequest{ID: unique, From: d.members[order[0]], To: d.members[order[1]], Replicas: 1 + d.Int32N(2), StopFirst: d.oneIn(3)}
	return action{Move: &move{name, request, duration(pick(d, 0, 0, time.Second, 10*time.Second))}}
}

// operation draws something that an operator does to a member.
func (d *dice) operation() action {
	member, object := pick(d, d.members...), pick(d, d.workloads...)
	switch n := d.IntN(12); {
	case n == 0:
		return action{SuspendMember: &suspendMember{member, !d.oneIn(3)}}
	case n == 1:
		return action{RemoveMember: member}
	case n == 2:
		return action{CreateUnmanaged: &memberObject{member, object.GetName(), new(int32(2))}}
	case n == 3 && object.WorkloadKind() != v1.KindFleetStatefulSet:
		return action{ScaleCopy: &memberObject{member, object.GetName(), new(d.Int32N(8))}}
	case n == 4:
		return action{DeleteCopy: &memberObject{Member: member, Workload: object.GetName()}}
	}
	key := pick(d, v1.TaintCordoned, v1.TaintDrained, v1.TaintDrained, v1.TaintFenced, v1.TaintFenced)
	return action{Taint: &taint{member, key, d.duration()}}
}

func (d *dice) memberFault() action {
	member := pick(d, d.members...)
	kind := pick(d, "cutOff", "cutOff", "cutOff", "cutOffThreeTimes", "cutOffWithLaterMembers", "refuseCredentials",
		"staleCopies", "stalePods", "staleCaches",
		"stopControllers", "refusePods", "rejectWrites", "blockScheduling", "oneNodeDown", "allNodesDown",
		"delayWrite", "delayWriteAndLoseNext", "delayWriteAndKillSender", "cutOffAfterWriteAndKillSender", "loseReplyAndDelayNext")
	return action{MemberFault: &memberFault{kind, member, d.duration()}}
}

func (d *dice) hostFault() action {
	fault := &hostFault{Kind: "killController", For: duration(pick(d, time.Second, 8*time.Second, 45*time.Second))}
	switch d.IntN(12) {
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
		fault.Kind, fault.For = "backUpAndRestore", d.duration()
	case 6:
		fault.Kind, fault.For = "rebuild", 0
	}
	return action{HostFault: fault}
}
