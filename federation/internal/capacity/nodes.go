package capacity

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// nodeID is a position in Cache.nodes.
type nodeID int32

const noNode nodeID = -1

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// node is a node, or a name that pods are bound to, or a vacant position.
type node struct {
	load
	allocatable vector
	// object has only the name, the labels and the taints that keep pods away, among which a cordon. It is nil for
	// a node that does not exist, and is never modified.
	object                  *corev1.Node
	ready, hasHostnameLabel bool
	pods                    int32
	list                    uint32

	name                      string
	readySince, notReadySince time.Time
	holds                     []*hold
}

// nodeNamed returns the node's position, which it makes for a node not seen so far.
func (l *Cache) nodeNamed(name string) nodeID {
	id, found := l.nodeIDs[name]
	if found {
		return id
	}
	if last := len(l.freeIDs) - 1; last >= 0 {
		id, l.freeIDs = l.freeIDs[last], l.freeIDs[:last]
	} else {
		id, l.nodes = nodeID(len(l.nodes)), append(l.nodes, node{})
	}
	l.nodes[id], l.nodeIDs[name] = node{name: name, notReadySince: l.now()}, id
	return id
}

func (l *Cache) vacateIfUnused(id nodeID) {
	if n := &l.nodes[id]; n.object == nil && n.pods == 0 {
		delete(l.nodeIDs, n.name)
		l.nodes[id], l.freeIDs = node{}, append(l.freeIDs, id)
	}
}

func (l *Cache) putNode(object *corev1.Node) {
	id := l.nodeNamed(object.Name)
	n := &l.nodes[id]
	n.list = l.feeds[nodeFeed].list
	before := *n

	var allocatable vector
	l.addTo(&allocatable, newAmounts(object.Status.Allocatable), 1)
	taints := repellingTaints(object)
	ready, since := readiness(object)
	relabelled := n.object == nil || !maps.Equal(n.object.Labels, object.Labels)
	if !relabelled && ready == n.ready && slices.Equal(allocatable, n.allocatable) && slices.Equal(taints, n.object.Spec.Taints) {
		return
	}

	n.object = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: maps.Clone(object.Labels)}, Spec: corev1.NodeSpec{Taints: taints}}
	n.ready, n.allocatable = ready, allocatable
	_, n.hasHostnameLabel = object.Labels[corev1.LabelHostname]
	if ready && !before.ready {
		n.readySince = since
	}
	if !ready && (before.ready || before.object == nil) {
		n.notReadySince = since
		if since.IsZero() {
			n.notReadySince = l.now()
		}
	}
	l.nodeChanged(id, ready != before.ready || !n.notReadySince.Equal(before.notReadySince))
	if ready && (relabelled || !before.ready || n.offersMoreThan(&before)) {
		l.roomGrew()
	}
}

func (n *node) offersMoreThan(before *node) bool {
	for column, value := range n.allocatable {
		if value > before.allocatable.at(column) {
			return true
		}
	}
	return slices.ContainsFunc(before.object.Spec.Taints, func(t corev1.Taint) bool { return !slices.Contains(n.object.Spec.Taints, t) })
}

func (l *Cache) removeNode(name string) {
	id, found := l.nodeIDs[name]
	if !found || l.nodes[id].object == nil {
		return
	}
	n := &l.nodes[id]
	wasReady := n.ready
	if wasReady {
		n.notReadySince = l.now()
	}
	n.object, n.allocatable, n.ready, n.hasHostnameLabel = nil, nil, false, false
	l.nodeChanged(id, wasReady)
	l.vacateIfUnused(id)
}

func (l *Cache) sweepNodes() {
	for i := range l.nodes {
		if n := &l.nodes[i]; n.object != nil && n.list != l.feeds[nodeFeed].list {
			l.removeNode(n.name)
		}
	}
}

func (l *Cache) nodeChanged(id nodeID, readinessChanged bool) {
	for _, verdicts := range l.verdicts {
		if int(id) < len(verdicts) {
			verdicts[id] = unjudged
		}
	}
	for _, h := range slices.Clone(l.nodes[id].holds) {
		l.place(h.reservation)
	}
	if readinessChanged && l.nodes[id].pods > 0 && l.feeds[nodeFeed].known {
		l.podsChangedOn(func(other nodeID) bool { return other == id })
	}
}

// podsChangedOn reports the owners with pods on such nodes. It is rare enough to scan rather than pay for an index.
func (l *Cache) podsChangedOn(affected func(nodeID) bool) {
	for _, a := range l.owners {
		if slices.ContainsFunc(a.pods, func(p pod) bool { return p.node != noNode && affected(p.node) }) {
			l.podsChanged(a.WorkloadKey)
		}
	}
}

// IsNodeReady reports whether the condition Ready is True.
func IsNodeReady(object *corev1.Node) bool {
	ready, _ := readiness(object)
	return ready
}

func readiness(object *corev1.Node) (ready bool, since time.Time) {
	for _, c := range object.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status == corev1.ConditionTrue, c.LastTransitionTime.Time
		}
	}
	return false, time.Time{}
}

func repellingTaints(object *corev1.Node) []corev1.Taint {
	var taints []corev1.Taint
	if object.Spec.Unschedulable {
		taints = append(taints, cordonTaint)
	}
	for _, t := range object.Spec.Taints {
		t.TimeAdded = nil
		if t.Effect != corev1.TaintEffectPreferNoSchedule && !slices.Contains(taints, t) {
			taints = append(taints, t)
		}
	}
	return taints
}

func (l *Cache) allocatable() vector {
	sum := make(vector, len(l.columns))
	for i := range l.nodes {
		for column, value := range l.nodes[i].allocatable {
			sum[column] = plus(sum[column], 1, value)
		}
	}
	return sum
}

// freeFor returns how much of a resource the node has left for the pod. It is negative on an overcommitted node.
func (n *node) freeFor(d *demand, name corev1.ResourceName, column int) int64 {
	return n.allocatable.at(column) - n.usedAgainst(d, name, column)
}

// overbooked reports whether something that is set aside on the node may no longer fit there.
func (n *node) overbooked() bool {
	for column, used := range n.used {
		if used > n.allocatable.at(column) {
			return true
		}
	}
	for i, t := range n.listening {
		if t.count > 1 || slices.ContainsFunc(n.listening[:i], func(other tally) bool { return t.sharesPortWith(other.footprint) }) {
			return true
		}
	}
	return false
}
