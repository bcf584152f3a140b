package simulation

import (
	"slices"
	"strings"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// ShrinkCounts counts the writes that lowered a workload's availability.
type ShrinkCounts struct {
	// Checked writes were held to the promise NoWorse. Excused ones were not, because the workload had lost availability
	// since they were planned, or because stopping pods was what the user had asked for.
	Checked, Excused int
}

// harm records that the workload lost availability for a reason that earlier plans could not know. It excuses the
// writes of those plans, for this workload only.
func (a *App) harm() { a.harmedAt, a.world.disturbedAt = a.world.now, a.world.now }

// disturb makes a change to a member, and calls harm for each workload that loses availability by it.
func (w *World) disturb(change func()) {
	before := make([]availability, len(w.apps))
	for i, a := range w.apps {
		before[i] = a.availability()
	}
	change()
	w.disturbedAt = w.now
	for i, a := range w.apps {
		after := a.availability()
		if after.committed < before[i].committed || after.withStranded < before[i].withStranded || after.reachable < before[i].reachable {
			a.harm()
		}
	}
}

// availability counts a workload's replicas in each way in which a plan may rely on them.
type availability struct {
	// committed replicas are available in joined members that answer, and stay so once those have carried out their specs.
	committed int32
	// withStranded adds the pods on nodes that are not Ready.
	withStranded int32
	// reachable adds to committed the replicas that count as soon as their member joins again or their object is adopted.
	reachable int32
}

func (a *App) availability() (sum availability) {
	for _, m := range a.world.members {
		l := m.locals[a.index]
		sum.withStranded += l.strandedPods()
		if l.copy == nil || !m.reachable() {
			continue
		}
		n := l.committed()
		sum.reachable += n
		if m.joined && (l.copy.hostUID != "" || adopts(a.stored.object)) {
			sum.committed += n
			sum.withStranded += n
		}
	}
	return sum
}

// committed counts the copy's available pods that its spec keeps.
func (l *local) committed() (n int32) {
	switch c := l.copy; {
	case l.isSet():
		return l.count(func(p pod) bool { return l.serves(p) && !p.doomed() && c.covers(p.ordinal) })
	case len(c.sets) > 1:
		for _, set := range c.scaledSets() {
			n += l.survivors(liveOf(set.revision), set.replicas)
		}
		return n
	default:
		return l.survivors(pod.live, c.replicas)
	}
}

// survivors is how many available pods a ReplicaSet has at a count. It takes a Ready pod on a dead node for a good one.
func (l *local) survivors(owns func(pod) bool, replicas int32) int32 {
	ready := l.count(func(p pod) bool { return owns(p) && !p.doomed() && p.ready })
	serving := l.count(func(p pod) bool { return owns(p) && !p.doomed() && l.serves(p) })
	return max(0, serving-max(0, ready-replicas))
}

// readiedUnseen is true when a pod has become Ready since the plan, and the copy's status does not say so. That would
// void a shrink, but a controller that is stopped or busy writes none.
func (e *errand) readiedUnseen() bool {
	return (e.local.member.stopped > 0 || e.local.shedding()) && e.local.readiedAt >= e.seenAt
}

// plannedBeforeHarm is true if the write's plan may have relied on replicas that it could not know to be lost. That
// includes replicas that have become available in a member of whose removal the plan did not know.
func (e *errand) plannedBeforeHarm() bool {
	a := e.local.app
	return a.harmedAt >= e.seenAt || slices.ContainsFunc(a.world.members, func(m *Member) bool {
		l := m.locals[a.index]
		return !m.joined && m.removedAt >= e.seenAt && l.count(l.serves) > 0
	})
}

// checkAvailability follows a write. What an excused one costs, later plans may not know of either.
func (e *errand) checkAvailability(before int32, excused bool) {
	a, world := e.local.app, e.sender.world
	after := a.availability().committed
	if after >= before {
		return
	}
	desired := min(e.fewest, replicasOf(a.stored.object))
	if e.object.WorkloadSpec().Placement.Policy == v1.PolicyDuplicated {
		desired = min(e.desired, a.Status().DesiredReplicas)
	}
	if excused || e.stopsFirst() {
		a.harm()
	}
	if e.plannedBeforeHarm() {
		world.shrinks.Excused++
		return
	}
	world.shrinks.Checked++
	if after < desired {
		world.breach(NoWorse, "a write to %s took %s from %d available to %d, with %d desired",
			e.step.Member, e.object.GetName(), before, after, desired)
	}
}

func (e *errand) stopsFirst() bool {
	handsOver := e.local.app.moved && e.local.isSet() && !hasBlocks(e.object) && e.keepsClaims
	return handsOver || strings.Contains(e.object.GetAnnotations()[v1.AnnotationMove], "stopFirst")
}

// strandedPods counts the pods on nodes that are not Ready which the copy's count leaves. They may still be serving.
func (l *local) strandedPods() int32 {
	if l.copy == nil || l.isSet() || len(l.copy.sets) > 1 || l.member.fenced {
		return 0
	}
	stranded := l.count(func(p pod) bool { return p.live() && !p.doomed() && l.stranded(p) })
	return max(0, min(stranded, l.copy.replicas-l.count(l.serves)))
}

// checkReplacedFirst follows a write that may have removed pods from nodes that are not Ready.
func (e *errand) checkReplacedFirst(before int32) {
	a, world := e.local.app, e.sender.world
	left := a.availability().withStranded
	if e.local.strandedPods() < before && left < min(e.fewest, e.desired) && !e.plannedBeforeHarm() && !e.stopsFirst() {
		world.breach(NoWorse, "a write to %s removed pods of %s from nodes that are not Ready before their replacements were available",
			e.step.Member, e.object.GetName())
	}
}
