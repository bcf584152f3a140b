package capacity

import (
	"cmp"
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// Query asks about one workload's pods in a member.
type Query struct {
	WorkloadKey WorkloadKey
	// Standby is the ReplicaSet of the workload's placeholders, whose room and quota count as free.
	Standby      WorkloadKey
	Requirements *PodRequirements
	// Refit says that the member still runs an older template. A pod is then held only if its requests cover the
	// requirements, and these select its node. The room and quota of the owner's other pods count as free.
	Refit bool
	// Autoscaling is set for a member that adds nodes.
	Autoscaling *v1.NodeAutoscaling
}

// Room predicts how many of the owner's pods the member holds, and how many more fit.
//
// Room and Reserve are each atomic. To keep two plans from using the same room, hold a lock across both calls.
func (c *Cache) Room(q Query) scheduler.Room {
	c.mu.Lock()
	defer c.mu.Unlock()
	rq := c.resolve(q)
	if unknown := cmp.Or(c.unknown(), rq.unknown); unknown != "" {
		return scheduler.Room{Bound: unknown}
	}
	c.retryQueued()
	defer c.excludeOwnUsage(rq)()

	room := scheduler.Room{Known: true, Held: c.held(rq)}
	room.Free, room.Bound = c.admissible(rq.admittedPod)
	if room.Free == 0 {
		return room
	}
	var free int32
	var bound string
	if q.Autoscaling != nil {
		free, bound = c.roomWithinLimits(rq.admittedPod, q.Autoscaling.Limits)
	} else {
		free, bound = c.roomOnNodes(rq, room.Free)
	}
	if free < room.Free {
		room.Free, room.Bound = free, bound
	}
	return room
}

// HasUsableNode is true when some node would take the owner's pods if it had room. A member that adds nodes has one.
func (c *Cache) HasUsableNode(q Query) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	matcher := c.matcherFor(c.resolve(q).filter)
	for id := range c.nodes {
		if matcher.of(nodeID(id)) == usable {
			return true
		}
	}
	return q.Autoscaling != nil
}

// resolvedQuery is a Query whose pod has been through the member's admission.
type resolvedQuery struct {
	*admittedPod
	owner, standby WorkloadKey
	refit          bool
}

func (c *Cache) resolve(q Query) *resolvedQuery {
	return &resolvedQuery{c.admit(q.Requirements), q.WorkloadKey, q.Standby, q.Refit}
}

// heldFilter returns a test for the pods that count as one of the query's replicas.
func (c *Cache) heldFilter(rq *resolvedQuery) func(pod) bool {
	if !rq.refit {
		return pod.bound
	}
	matcher := c.matcherFor(rq.filter)
	return func(p pod) bool {
		return p.bound() && p.podResources.requests.cover(rq.requests) && matcher.of(p.node) != unselected
	}
}

func (c *Cache) held(rq *resolvedQuery) (held int32) {
	state := c.stateOf(rq.owner)
	if state == nil {
		return 0
	}
	if !rq.refit {
		return state.bound
	}
	isHeld := c.heldFilter(rq)
	for _, p := range state.pods {
		held += oneIf(isHeld(p))
	}
	return held
}

// excludeOwnUsage removes the usage that counts as free for this query alone, until restore is called: the owner's
// reservation, its pods that are not held, and its placeholders.
func (c *Cache) excludeOwnUsage(rq *resolvedQuery) (restore func()) {
	own, standby := c.stateOf(rq.owner), c.stateOf(rq.standby)
	if standby == own {
		standby = nil
	}
	isHeld := c.heldFilter(rq)
	addUsage := func(sign int32) {
		if own != nil {
			c.addReservationUsage(own.reservation, sign)
		}
		if own != nil && (rq.refit || own.unbound > 0) {
			for _, p := range own.pods {
				if !isHeld(p) {
					c.addPodUsage(own, p, sign)
				}
			}
		}
		if standby != nil {
			c.addReservationUsage(standby.reservation, sign)
			for _, p := range standby.pods {
				c.addPodUsage(standby, p, sign)
			}
		}
	}
	addUsage(-1)
	return func() { addUsage(1) }
}

// roomOnNodes stops counting, and gives no bound, once it has found enough.
func (c *Cache) roomOnNodes(rq *resolvedQuery, enough int32) (free int32, bound string) {
	s := c.scanNodes(rq, enough, nil)
	if s.free >= enough {
		return s.free, ""
	}
	return s.free, s.explain(rq.admittedPod)
}

// roomWithinLimits is the room of a member that adds nodes.
func (c *Cache) roomWithinLimits(admitted *admittedPod, limits corev1.ResourceList) (free int32, bound string) {
	free = unbounded
	for _, each := range admitted.requests {
		left, format := c.leftWithinLimits(admitted, each.name, limits)
		if fit := howMany(left.value, each.value); fit < free && format != "" {
			free, bound = fit, fmt.Sprintf(format, describeLeft(left, each.name))
		}
	}
	return free, bound
}

// leftWithinLimits is how much more of a resource such a member can provide. The format words that amount, and is
// empty where nothing limits it.
func (c *Cache) leftWithinLimits(admitted *admittedPod, name corev1.ResourceName, limits corev1.ResourceList) (left amount, format string) {
	column := c.column(name)
	var total int64
	if limit, found := limits[name]; found {
		total, format = valueOf(name, limit), "the node autoscaling limits have %s left"
	} else if name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourcePods {
		return amount{name, math.MaxInt64}, ""
	} else {
		total, format = c.allocatable().at(column), "the nodes have %s left, and nodeAutoscaling.limits does not list it"
	}
	return amount{name, max(0, total-c.clusterUsage.usedAgainst(admitted, name, column))}, format
}
