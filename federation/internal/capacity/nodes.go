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

// node is a node that exists, a missing node that pods are still bound to, or an unused position.
type node struct {
	usage
	allocatable vector
	// object has only the name, the labels and the taints that keep pods away, including a cordon. It is nil for
	// a node that does not exist, and is never modified.
	object                  *corev1.Node
	ready, hasHostnameLabel bool
	pods                    int32
	listID                  uint32

	name                      string
	readySince, notReadySince time.Time
	nodeReservations          []*nodeReservation
}

// nodeNamed returns the node's position. It allocates one for a new name.
func (c *Cache) nodeNamed(name string) nodeID {
	id, found := c.nodeIDs[name]
	if found {
		return id
	}
	if last := len(c.freeIDs) - 1; last >= 0 {
		id, c.freeIDs = c.freeIDs[last], c.freeIDs[:last]
	} else {
		id, c.nodes = nodeID(len(c.nodes)), append(c.nodes, node{})
	}
	c.nodes[id], c.nodeIDs[name] = node{name: name, notReadySince: c.now()}, id
	return id
}

func (c *Cache) freeIfUnused(id nodeID) {
	if n := &c.nodes[id]; n.object == nil && n.pods == 0 {
		delete(c.nodeIDs, n.name)
		c.nodes[id], c.freeIDs = node{}, append(c.freeIDs, id)
	}
}

func (c *Cache) putNode(object *corev1.Node) {
	id := c.nodeNamed(object.Name)
	n := &c.nodes[id]
	n.listID = c.sources[nodeSource].listID
	before := *n

	var allocatable vector
	c.addTo(&allocatable, newAmounts(object.Status.Allocatable), 1)
	taints := blockingTaints(object)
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
			n.notReadySince = c.now()
		}
	}
	c.nodeChanged(id, ready != before.ready || !n.notReadySince.Equal(before.notReadySince))
	if ready && (relabelled || !before.ready || n.offersMoreThan(&before)) {
		c.roomGrew()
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

func (c *Cache) removeNode(name string) {
	id, found := c.nodeIDs[name]
	if !found || c.nodes[id].object == nil {
		return
	}
	n := &c.nodes[id]
	wasReady := n.ready
	if wasReady {
		n.notReadySince = c.now()
	}
	n.object, n.allocatable, n.ready, n.hasHostnameLabel = nil, nil, false, false
	c.nodeChanged(id, wasReady)
	c.freeIfUnused(id)
}

func (c *Cache) pruneNodes() {
	for i := range c.nodes {
		if n := &c.nodes[i]; n.object != nil && n.listID != c.sources[nodeSource].listID {
			c.removeNode(n.name)
		}
	}
}

func (c *Cache) nodeChanged(id nodeID, readinessChanged bool) {
	for _, filterResults := range c.filterResults {
		if int(id) < len(filterResults) {
			filterResults[id] = notEvaluated
		}
	}
	for _, onNode := range slices.Clone(c.nodes[id].nodeReservations) {
		c.place(onNode.reservation)
	}
	if readinessChanged && c.nodes[id].pods > 0 && c.sources[nodeSource].known {
		c.podsChangedOn(func(other nodeID) bool { return other == id })
	}
}

// podsChangedOn reports the owners with pods on such nodes. It is rare enough to scan rather than pay for an index.
func (c *Cache) podsChangedOn(affected func(nodeID) bool) {
	for _, state := range c.workloads {
		if slices.ContainsFunc(state.pods, func(p pod) bool { return p.node != noNode && affected(p.node) }) {
			c.podsChanged(state.WorkloadKey)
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

func blockingTaints(object *corev1.Node) []corev1.Taint {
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

func (c *Cache) allocatable() vector {
	sum := make(vector, len(c.columns))
	for i := range c.nodes {
		for column, value := range c.nodes[i].allocatable {
			sum[column] = plus(sum[column], 1, value)
		}
	}
	return sum
}

// freeFor returns how much of a resource the node has left for the pod. It is negative on an overcommitted node.
func (n *node) freeFor(admitted *admittedPod, name corev1.ResourceName, column int) int64 {
	return n.allocatable.at(column) - n.usedAgainst(admitted, name, column)
}

// overcommitted reports whether a reservation on the node may no longer fit there.
func (n *node) overcommitted() bool {
	for column, used := range n.used {
		if used > n.allocatable.at(column) {
			return true
		}
	}
	for i, t := range n.withHostPorts {
		if t.count > 1 || slices.ContainsFunc(n.withHostPorts[:i], func(other podCount) bool { return t.sharesPortWith(other.podResources) }) {
			return true
		}
	}
	return false
}
