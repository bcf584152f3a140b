package simulation

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// native is a Deployment, a ReplicaSet or a StatefulSet in a member. Without a hostUID it is not Shoal's.
type native struct {
	uid, generation        int
	hostUID                string
	hostGeneration, serial int64
	incarnation            int
	spec
	// intent is what Shoal last wrote.
	intent  string
	driftBy string
	status
	// stored is the version that is stored, as a controller sees it.
	stored *protocol.Object

	// sets are a Deployment's ReplicaSets, and scaledTo the count for which they were sized.
	sets     []replicaSet
	scaledTo int32
	// currentRevision is a StatefulSet's, for the ordinals below its partition.
	currentRevision string
	refused         bool
}

type spec struct {
	revision                                   string
	replicas, first, partition, maxUnavailable int32
	keepClaims                                 bool
}

type status struct {
	observed                  int
	total, ready, updated     int32
	refusal, reportedRevision string
	refusedSince              time.Duration
}

type replicaSet struct {
	revision string
	replicas int32
}

// runController is one turn of the controller of the copy's kind. It reports whether that has more to do.
func (l *local) runController() (again bool) {
	if l.copy == nil {
		return false
	}
	l.copy.refused = false
	switch object := l.app.stored.object.(type) {
	case *v1.FleetDeployment:
		again = l.syncDeployment()
	case *v1.FleetReplicaSet:
		l.syncReplicaSet(l.copy.revision, l.copy.replicas, pod.live)
	case *v1.FleetStatefulSet:
		l.syncStatefulSet(object.Spec.PodManagementPolicy != appsv1.ParallelPodManagement)
	}
	if again {
		l.syncIn(controllerDelay)
	}
	return again
}

func (l *local) reportStatus() (changed bool) {
	c := l.copy
	kind := l.app.stored.object.WorkloadKind()
	if c == nil || l.deletingPods() && kind != v1.KindFleetDeployment { // A Deployment's controller leaves that to another.
		return false
	}
	next := status{observed: c.generation, reportedRevision: c.currentRevision}
	for _, p := range l.pods {
		next.total += oneIf(p.live() || kind == v1.KindFleetStatefulSet)
		next.ready += oneIf(p.ready)
		next.updated += oneIf(p.live() && (p.revision == c.revision || kind == v1.KindFleetReplicaSet))
	}
	if c.refused && kind != v1.KindFleetStatefulSet { // A StatefulSet has no condition for it.
		next.refusal, next.refusedSince = "denied by policy", cmp.Or(c.refusedSince, l.member.world.now)
	}
	if next == c.status {
		return false
	}
	c.status = next
	l.store(c)
	return true
}

func oneIf(holds bool) int32 {
	if holds {
		return 1
	}
	return 0
}

// syncReplicaSet deletes first the pods without a node, then those that are not Ready, then the newest.
func (l *local) syncReplicaSet(revision string, replicas int32, owns func(pod) bool) {
	if l.deletingPods() {
		return
	}
	have := l.count(owns)
	for ; have < replicas && !l.copy.refused; have++ {
		l.copy.refused = !l.createPod(revision, 0)
	}
	for ; have > replicas; have-- {
		var picked *pod
		for i := range l.pods {
			p := &l.pods[i]
			if owns(*p) && !p.pickedForDeletion() && (picked == nil || oneIf(p.bound())+oneIf(p.ready) <= oneIf(picked.bound())+oneIf(picked.ready)) {
				picked = p
			}
		}
		l.deleteForShrink(picked)
	}
}

func surgeOf(replicas int32) int32 { return (replicas + 3) / 4 }

func totalOf(sets []replicaSet) (total int32) {
	for _, set := range sets {
		total += set.replicas
	}
	return total
}

// scaledSets is the ReplicaSets once a change of count has been shared among them, in proportion.
func (c *native) scaledSets() []replicaSet {
	sets := slices.Clone(c.sets)
	switch {
	case c.scaledTo == c.replicas || len(sets) == 0:
	case len(sets) == 1:
		sets[0].replicas = c.replicas
	default:
		allowed, before := c.replicas+surgeOf(c.replicas), totalOf(sets)
		for i := range sets {
			sets[i].replicas = sets[i].replicas * allowed / before
		}
		sets[0].replicas += allowed - totalOf(sets)
	}
	return sets
}

func (l *local) syncDeployment() (changed bool) {
	c := l.copy
	if len(c.sets) != 1 || c.sets[0] != (replicaSet{c.revision, c.replicas}) {
		sets := c.scaledSets()
		if c.scaledTo == c.replicas && !l.deletingPods() || len(sets) == 0 {
			sets = l.roll(sets)
		}
		sets = slices.DeleteFunc(sets, func(set replicaSet) bool { return set.replicas == 0 })
		changed = !slices.Equal(sets, c.sets)
		changed = changed && len(sets) > 0 && sets[0] != (replicaSet{c.revision, c.replicas}) || changed && len(sets) > 1 ||
			c.scaledTo != c.replicas && len(sets) > 1
		c.sets = sets
	}
	c.scaledTo = c.replicas
	l.syncReplicaSet("", 0, func(p pod) bool {
		return p.live() && !slices.ContainsFunc(c.sets, func(set replicaSet) bool { return set.revision == p.revision })
	})
	for _, set := range c.sets {
		l.syncReplicaSet(set.revision, set.replicas, liveOf(set.revision))
	}
	return changed
}

func liveOf(revision string) func(pod) bool {
	return func(p pod) bool { return p.live() && p.revision == revision }
}

func (l *local) readyOf(set replicaSet) int32 {
	return min(set.replicas, l.count(func(p pod) bool { return p.ready && p.revision == set.revision }))
}

// roll is one step of a rolling update with the default surge and unavailability of 25%.
func (l *local) roll(sets []replicaSet) []replicaSet {
	c := l.copy
	newest := slices.IndexFunc(sets, func(set replicaSet) bool { return set.revision == c.revision })
	if newest < 0 {
		newest, sets = len(sets), append(sets, replicaSet{revision: c.revision})
	}
	fresh := &sets[newest]
	fresh.replicas = min(c.replicas, fresh.replicas+max(0, c.replicas+surgeOf(c.replicas)-totalOf(sets)))

	least := c.replicas - min(c.replicas, cmp.Or(c.maxUnavailable, c.replicas/4))
	budget := totalOf(sets) - least - (fresh.replicas - l.readyOf(*fresh))
	if budget <= 0 {
		return sets
	}
	spare := -least
	for i := range sets {
		ready := l.readyOf(sets[i])
		spare += ready
		if i != newest {
			unhealthy := min(budget, sets[i].replicas-ready)
			sets[i].replicas, budget = sets[i].replicas-unhealthy, budget-unhealthy
		}
	}
	for i := range sets {
		if n := min(spare, sets[i].replicas); i != newest && n > 0 {
			sets[i].replicas, spare = sets[i].replicas-n, spare-n
			l.app.recordLoss()
		}
	}
	return sets
}

func (s spec) covers(ordinal int32) bool { return s.first <= ordinal && ordinal < s.first+s.replicas }

func (c *native) revisionAt(ordinal int32) string {
	if ordinal < c.first+c.partition {
		return c.currentRevision
	}
	return c.revision
}

func (l *local) podAt(ordinal int32) *pod {
	for i := range l.pods {
		if l.pods[i].ordinal == ordinal {
			return &l.pods[i]
		}
	}
	return nil
}

func (l *local) syncStatefulSet(ordered bool) {
	if l.deletingPods() {
		return
	}
	c := l.copy
	done := l.count(func(p pod) bool { return p.ready && p.revision == c.revision })
	if c.currentRevision == "" || done == c.replicas && int(done) == len(l.pods) {
		c.currentRevision = c.revision
	}
	for ordinal := c.first; c.covers(ordinal); ordinal++ {
		p := l.podAt(ordinal)
		if p == nil {
			l.createPod(c.revisionAt(ordinal), ordinal)
		}
		if ordered && (p == nil || !p.ready) {
			return
		}
	}
	slices.SortFunc(l.pods, func(a, b pod) int { return cmp.Compare(a.ordinal, b.ordinal) })
	firstUnhealthy := slices.IndexFunc(l.pods, func(p pod) bool { return !p.ready })
	for i := len(l.pods) - 1; i >= 0; i-- {
		if p := &l.pods[i]; !c.covers(p.ordinal) {
			if !ordered || p.ready || i == firstUnhealthy {
				l.deleteForShrink(p)
			}
			if ordered {
				return
			}
		}
	}
	for ordinal := c.first + c.replicas - 1; ordinal >= c.first+c.partition; ordinal-- {
		p := l.podAt(ordinal)
		if p != nil && p.live() && p.revision != c.revision {
			l.deletePod(p)
			l.app.recordLoss()
		}
		if p == nil || !p.ready {
			return
		}
	}
}
