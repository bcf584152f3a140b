package simulation

import (
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// edit draws a change that a user makes to a workload.
func (d *dice) edit() action {
	i := d.IntN(len(d.workloads))
	object := d.workloads[i]
	name := object.GetName()
	d.drawn++
	unique := strconv.Itoa(d.drawn + 1)
	switch d.IntN(15) {
	case 0, 1, 2, 3:
		n := d.replicas(object)
		return act(func(w *World) { w.apps[i].Scale(n) }, "scale %s to %d", name, n)
	case 4, 5, 6:
		image := pick(d, "v"+unique, "v"+unique, "bad"+unique, "bad"+unique, "v"+unique+"big", "v1")
		if object.WorkloadKind() == v1.KindFleetReplicaSet { // It would keep bad or big pods for good.
			image = "v" + unique
		}
		return act(func(w *World) { w.apps[i].SetImage(image) }, "set the image of %s to %s", name, image)
	case 7, 8, 9:
		placement := d.placement(object, hasBlocks(object))
		return act(func(w *World) { w.apps[i].Edit(func(o v1.Workload) { o.WorkloadSpec().Placement = placement }) },
			"set the placement of %s to %s", name, asJSON{placement})
	case 12:
		if object.WorkloadKind() != v1.KindFleetStatefulSet {
			return act(func(w *World) { w.apps[i].Annotate(v1.AnnotationAdopt, "true") }, "have %s adopt what it finds", name)
		}
		partition := d.Int32N(5)
		return act(func(w *World) { w.apps[i].setPartition(partition) }, "set the partition of %s to %d", name, partition)
	case 10:
		key := pick(d, v1.AnnotationRebalance, v1.AnnotationRetryRollout)
		return act(func(w *World) { w.apps[i].Annotate(key, unique) }, "annotate %s with %s", name, key)
	case 11:
		paused, suspend := d.oneIn(2), d.oneIn(3)
		return act(func(w *World) {
			w.apps[i].Edit(func(o v1.Workload) { o.WorkloadSpec().Paused, o.WorkloadSpec().Suspend = paused, suspend })
		}, "set paused to %t and suspend to %t in %s", paused, suspend, name)
	}
	order := d.Perm(len(d.members))
	move := v1.MoveRequest{ID: unique, From: d.members[order[0]], To: d.members[order[1]], Replicas: 1 + d.Int32N(2), StopFirst: d.oneIn(3)}
	undoAfter := pick(d, 0, 0, time.Second, 10*time.Second)
	return act(func(w *World) { w.apps[i].migrate(move, undoAfter) }, "move %s: %+v, undone after %s", name, move, undoAfter)
}

func (a *App) setPartition(partition int32) {
	a.Edit(func(w v1.Workload) {
		w.(*v1.FleetStatefulSet).Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition}
	})
}

func (a *App) partitioned() bool {
	set, ok := a.stored.object.(*v1.FleetStatefulSet)
	return ok && set.Spec.UpdateStrategy.RollingUpdate != nil && *set.Spec.UpdateStrategy.RollingUpdate.Partition > 0
}

// Move asks for a move, as a Migration does.
func (a *App) Move(request v1.MoveRequest) {
	a.moved = true
	a.Annotate(v1.AnnotationMove, asJSON{request}.String())
}

// migrate asks for a move, undoes it after a time that is not zero, and withdraws it in the end.
func (a *App) migrate(request v1.MoveRequest, undoAfter time.Duration) {
	if a.stored.object.GetAnnotations()[v1.AnnotationMove] != "" {
		return
	}
	a.Move(request)
	if request.Undo = true; undoAfter > 0 {
		a.world.after(undoAfter, func() { a.Move(request) })
	}
	a.world.after(5*time.Minute, func() { a.Annotate(v1.AnnotationMove, "") })
}

// operation draws something that an operator does to a member.
func (d *dice) operation() action {
	i, app := d.IntN(len(d.members)), d.IntN(len(d.workloads))
	name, object := d.members[i], d.workloads[app]
	isSet := object.WorkloadKind() == v1.KindFleetStatefulSet
	switch n := d.IntN(12); {
	case n == 0:
		suspend := !d.oneIn(3)
		return act(func(w *World) { w.members[i].Edit(func(c *v1.MemberCluster) { c.Spec.Suspend = suspend }) },
			"set suspend to %t in %s", suspend, name)
	case n == 1:
		return act(func(w *World) { w.members[i].SetJoined(false) }, "remove %s from the fleet", name)
	case n == 2:
		return act(func(w *World) { w.members[i].Squat(w.apps[app], 2) }, "someone creates their own %s in %s", object.GetName(), name)
	case n == 3 && !isSet:
		replicas := d.Int32N(8)
		return act(func(w *World) { w.members[i].Drift(w.apps[app], "kubectl", replicas) },
			"someone scales %s in %s to %d", object.GetName(), name, replicas)
	case n == 4:
		return act(func(w *World) { w.members[i].DeleteCopy(w.apps[app]) }, "someone deletes %s in %s", object.GetName(), name)
	}
	key, length := pick(d, v1.TaintCordoned, v1.TaintDrained, v1.TaintDrained, v1.TaintFenced, v1.TaintFenced), d.duration()
	return act(func(w *World) {
		w.members[i].Taint(key)
		w.after(length, func() { w.members[i].Untaint(key) })
	}, "taint %s with %s for %s", name, key, length)
}

type memberFault struct {
	format string
	start  func(*Member, time.Duration)
}

var podFaults = []memberFault{
	{"pods do not start in member %d, counted round, for %s", (*Member).FailStarts},
	{"pods crash in member %d, counted round, for %s", (*Member).CrashPods},
}

var memberFaults = []memberFault{
	{"cut %s off for %s", (*Member).Cut},
	{"cut %s off for %s", (*Member).Cut},
	{"cut %s off for %s", (*Member).Cut},
	{"%s flaps, three times for %s", func(m *Member, d time.Duration) {
		for i := range time.Duration(3) {
			m.world.after(2*i*d, func() { m.Cut(d) })
		}
	}},
	{"cut off %s and all members after it for %s", func(m *Member, d time.Duration) {
		for _, other := range m.world.members[m.index:] {
			other.Cut(d + time.Duration(other.index)*10*time.Second)
		}
	}},
	{"%s refuses the credentials for %s", (*Member).RefuseCredentials},
	{"the cache of copies in %s stands still for %s", (*Member).StaleCopies},
	{"the cache of pods in %s stands still for %s", (*Member).StalePods},
	{"all caches of %s stand still for %s", func(m *Member, d time.Duration) { m.StaleCopies(d); m.StalePods(d) }},
	{"the controllers of %s stop for %s", (*Member).StopControllers},
	{"%s refuses pods for %s", (*Member).RefusePods},
	{"%s rejects writes for %s", func(m *Member, d time.Duration) { m.RejectWrites(min(d, 7*time.Minute)) }},
	{"%s schedules nothing for %s", (*Member).BlockScheduling},
	{"a node of %s vanishes for %s", func(m *Member, d time.Duration) { m.NodesDown(1, d) }},
	{"all nodes of %s vanish for %s", func(m *Member, d time.Duration) { m.NodesDown(len(m.nodes), d) }},
	{"the next write to %s is delayed by %s", func(m *Member, d time.Duration) { m.Mistreat(Fate{Delay: d}) }},
	{"the next write to %s is delayed by %s, and the one after is lost", func(m *Member, d time.Duration) {
		m.Mistreat(Fate{Delay: d}, Fate{Lost: true})
	}},
	{"the next write to %s is delayed by %s, and its sender killed", func(m *Member, d time.Duration) {
		m.Mistreat(Fate{Delay: d, Kills: true})
	}},
	{"%s is cut off for %s as its next write lands, whose sender is killed", func(m *Member, d time.Duration) {
		m.Mistreat(Fate{Cuts: d, Unanswered: true, Kills: true})
	}},
	{"the next write to %s gets no reply, and the one after is delayed by %s", func(m *Member, d time.Duration) {
		m.Mistreat(Fate{Unanswered: true}, Fate{Delay: d})
	}},
}

func (d *dice) memberFault() action {
	i, fault, length := d.IntN(len(d.members)), pick(d, memberFaults...), d.duration()
	return act(func(w *World) { fault.start(w.members[i], length) }, fault.format, d.members[i], length)
}

func (d *dice) hostFault() action {
	length := pick(d, time.Second, 8*time.Second, 45*time.Second)
	switch d.IntN(12) {
	case 0:
		return act(func(w *World) { w.SecondLeader(length) }, "two leaders for %s", length)
	case 1:
		return act(func(w *World) {
			w.HostStale(length)
			w.after(length/2, func() { w.SecondLeader(length) })
		}, "the cache of the host stands still for %s, and halfway a second leader starts for as long", length)
	case 2:
		return act(func(w *World) { w.HostDown(length) }, "the host is down for %s", length)
	case 3:
		return act(func(w *World) { w.HostMute(length) }, "the host's replies are lost for %s", length)
	case 4:
		return act(func(w *World) { w.HostStale(length) }, "the cache of the host stands still for %s", length)
	case 5:
		later := d.duration()
		return act(func(w *World) {
			w.Backup()
			w.after(later, func() { w.replaceHost(w.Restore) })
		}, "back the host up, and restore it after %s", later)
	case 6:
		return act(func(w *World) { w.replaceHost(w.Rebuild) }, "rebuild the host")
	}
	return act(func(w *World) { w.Restart(length) }, "kill the controller for %s", length)
}
