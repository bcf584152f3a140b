package capacity

import (
	"cmp"
	"fmt"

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
	// shape's and the shape selects its node. The room and quota of the owner's other pods count as free.
	Refit bool
	// Autoscaling is set for a member that adds nodes.
	Autoscaling *v1.NodeAutoscaling
}

// Room predicts how many of the owner's pods the member holds, and how many more fit.
//
// Room and Reserve are each atomic. Plans that must not spend the same room take turns from the one to the other.
func (l *Cache) Room(q Query) scheduler.Room {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.claimOf(q)
	if unknown := cmp.Or(l.unknown(), c.unknown); unknown != "" {
		return scheduler.Room{Bound: unknown}
	}
	l.serveQueues()
	defer l.setAside(c)()

	room := scheduler.Room{Known: true, Held: l.held(c)}
	room.Free, room.Bound = l.admissible(c.demand)
	if room.Free == 0 {
		return room
	}
	var free int32
	var bound string
	if q.Autoscaling != nil {
		free, bound = l.roomWithinLimits(c.demand, q.Autoscaling.Limits)
	} else {
		free, bound = l.roomOnNodes(c, room.Free)
	}
	if free < room.Free {
		room.Free, room.Bound = free, bound
	}
	return room
}

// claim is an owner's demand for room.
type claim struct {
	*demand
	owner, standby WorkloadKey
	refit          bool
}

func (l *Cache) claimOf(q Query) *claim {
	return &claim{l.admit(q.Requirements), q.WorkloadKey, q.Standby, q.Refit}
}

// holder returns a test for the pods that stand for one of the claim's replicas.
func (l *Cache) holder(c *claim) func(pod) bool {
	if !c.refit {
		return pod.bound
	}
	judge := l.judgeBy(c.filter)
	return func(p pod) bool {
		return p.bound() && p.footprint.requests.cover(c.requests) && judge.of(p.node) != unselected
	}
}

func (l *Cache) held(c *claim) (held int32) {
	a := l.accountOf(c.owner)
	if a == nil {
		return 0
	}
	if !c.refit {
		return a.bound
	}
	holds := l.holder(c)
	for _, p := range a.pods {
		held += oneIf(holds(p))
	}
	return held
}

// setAside takes off the books all that counts as free for this claim alone, until restore is called: the owner's
// reservation, its pods that are not held, and its placeholders.
func (l *Cache) setAside(c *claim) (restore func()) {
	own, standby := l.accountOf(c.owner), l.accountOf(c.standby)
	if standby == own {
		standby = nil
	}
	holds := l.holder(c)
	book := func(sign int32) {
		if own != nil {
			l.bookReservation(own.reservation, sign)
		}
		if own != nil && (c.refit || own.unbound > 0) {
			for _, p := range own.pods {
				if !holds(p) {
					l.bookPod(own, p, sign)
				}
			}
		}
		if standby != nil {
			l.bookReservation(standby.reservation, sign)
			for _, p := range standby.pods {
				l.bookPod(standby, p, sign)
			}
		}
	}
	book(-1)
	return func() { book(1) }
}

// roomOnNodes stops counting, and gives no bound, once it has found enough.
func (l *Cache) roomOnNodes(c *claim, enough int32) (free int32, bound string) {
	s := l.survey(c, enough, nil)
	if s.free >= enough {
		return s.free, ""
	}
	return s.free, s.explain(c.demand)
}

// roomWithinLimits is the room of a member that adds nodes.
func (l *Cache) roomWithinLimits(d *demand, limits corev1.ResourceList) (free int32, bound string) {
	free = unbounded
	for _, each := range d.requests {
		column := l.column(each.name)
		var total int64
		var words string
		if limit, found := limits[each.name]; found {
			total, words = valueOf(each.name, limit), "the node autoscaling limits have %s left"
		} else if each.name == corev1.ResourceCPU || each.name == corev1.ResourceMemory || each.name == corev1.ResourcePods {
			continue
		} else {
			total, words = l.allocatable().at(column), "the nodes have %s left, and nodeAutoscaling.limits does not list it"
		}
		left := amount{each.name, max(0, total-l.whole.usedAgainst(d, each.name, column))}
		if fit := howMany(left.value, each.value); fit < free {
			free, bound = fit, fmt.Sprintf(words, describeLeft(left, each.name))
		}
	}
	return free, bound
}
