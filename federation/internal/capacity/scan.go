package capacity

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/util"
)

// nodeScan is the result of scanNodes.
type nodeScan struct {
	free          int32
	filterResults [filterResultCount]int
	// scarce marks the requests that run out first on some usable node.
	scarce []bool
	// full is true if some usable node has no room at all, for lack of resources.
	full bool
	// portTaken is true if some other pod has a host port that is needed.
	portTaken bool
	// limitedByAntiAffinity is true if keeping the owner's pods apart bounds some node.
	limitedByAntiAffinity bool
}

// scanNodes counts how many more pods fit on the nodes, until there are enough. It notes each node's number in fits,
// unless that is nil.
func (c *Cache) scanNodes(rq *resolvedQuery, enough int32, fits []int32) nodeScan {
	s := nodeScan{scarce: make([]bool, len(rq.requests))}
	columns := make([]int, len(rq.requests))
	for i, each := range rq.requests {
		columns[i] = c.column(each.name)
	}
	matcher, topology := c.matcherFor(rq.filter), c.topologyUseOf(rq)
	for id := nodeID(0); int(id) < len(c.nodes) && s.free < enough; id++ {
		result := matcher.of(id)
		s.filterResults[result]++
		if result != usable {
			continue
		}
		n := &c.nodes[id]
		if topology != nil && topology.taken(id) {
			s.limitedByAntiAffinity = true
			continue
		}
		if len(rq.ports) > 0 && n.portTaken(rq.admittedPod) {
			s.portTaken = true
			continue
		}
		fit, scarcest := int32(unbounded), 0
		for i, each := range rq.requests {
			free := n.freeFor(rq.admittedPod, each.name, columns[i])
			if many := howMany(free, each.value); many < fit {
				fit, scarcest = many, i
			}
		}
		if fit > 0 && topology != nil && topology.take(id) {
			fit, s.limitedByAntiAffinity = 1, true
		} else {
			s.scarce[scarcest], s.full = true, s.full || fit == 0
		}
		if fits != nil {
			fits[id] = fit
		}
		s.free += min(fit, unbounded-s.free)
	}
	return s
}

// topologyUse tracks where an owner's pods are, if they keep each other away by anti-affinity or by host ports.
type topologyUse struct {
	nodes          []node
	byPort, byHost bool
	onNode         []bool
	// domains holds the values in use of each topology key other than the hostname.
	domains map[string]map[string]bool
}

func (c *Cache) topologyUseOf(rq *resolvedQuery) *topologyUse {
	if len(rq.requirements.antiAffinityKeys) == 0 && len(rq.ports) == 0 {
		return nil
	}
	s := &topologyUse{nodes: c.nodes, byPort: len(rq.ports) > 0, onNode: make([]bool, len(c.nodes))}
	for _, key := range rq.requirements.antiAffinityKeys {
		if key == corev1.LabelHostname {
			s.byHost = true
			continue
		}
		if s.domains == nil {
			s.domains = map[string]map[string]bool{}
		}
		s.domains[key] = map[string]bool{}
	}
	isHeld := c.heldFilter(rq)
	for _, p := range c.podsOf(rq.owner) {
		if isHeld(p) {
			s.take(p.node)
		}
	}
	return s
}

func (s *topologyUse) taken(id nodeID) bool {
	if s.onNode[id] {
		return true
	}
	for key, used := range s.domains {
		if value, found := s.nodes[id].object.Labels[key]; found && used[value] {
			return true
		}
	}
	return false
}

// take notes a pod on the node, and reports whether it keeps the next away. A node that lacks a topology key is
// free of the rule.
func (s *topologyUse) take(id nodeID) bool {
	n := &s.nodes[id]
	s.onNode[id] = s.byPort || s.byHost && n.hasHostnameLabel
	exclusive := s.onNode[id]
	if n.object == nil {
		return exclusive
	}
	for key, used := range s.domains {
		if value, found := n.object.Labels[key]; found {
			used[value], exclusive = true, true
		}
	}
	return exclusive
}

// explain names what an operator would have to change first. The scan must have seen every node.
func (s *nodeScan) explain(admitted *admittedPod) string {
	selected := s.filterResults[notReady] + s.filterResults[tainted] + s.filterResults[usable]
	switch {
	case selected == 0 && admitted.filter.nodeName != "":
		return fmt.Sprintf("node %s does not exist or is not selected", admitted.filter.nodeName)
	case selected == 0 && s.filterResults[unselected] == 0:
		return "there are no nodes"
	case selected == 0:
		return "no node matches the node selector and affinity"
	case 2*s.filterResults[usable] <= selected:
		return s.explainUnusable(selected)
	case s.limitedByAntiAffinity && !s.full && !s.portTaken:
		return s.explainAntiAffinity(admitted)
	}
	var wants []string
	for i, each := range admitted.requests {
		if s.scarce[i] {
			wants = append(wants, each.String())
		}
	}
	if s.portTaken || s.limitedByAntiAffinity && len(admitted.ports) > 0 {
		for _, port := range admitted.ports {
			wants = append(wants, port.String())
		}
	}
	var allowed string
	if s.limitedByAntiAffinity && len(admitted.ports) == 0 {
		allowed = " that anti-affinity allows"
	}
	if s.free > 0 {
		return fmt.Sprintf("limited by the %ss%s, as each pod needs %s", s.noun(), allowed, joinWithAnd(wants))
	}
	return fmt.Sprintf("no %s%s has %s free", s.noun(), allowed, joinWithAnd(wants))
}

func (s *nodeScan) noun() string {
	if s.filterResults[unselected] > 0 {
		return "matching node"
	}
	return "node"
}

func (s *nodeScan) explainUnusable(selected int) string {
	state := "cordoned, tainted or not Ready"
	if s.filterResults[notReady] == 0 {
		state = "cordoned or tainted"
	} else if s.filterResults[tainted] == 0 {
		state = "not Ready"
	}
	switch unusable := selected - s.filterResults[usable]; {
	case selected == 1:
		return fmt.Sprintf("the only %s is %s", s.noun(), state)
	case unusable == selected:
		return fmt.Sprintf("all %s are %s", util.Pluralize(selected, s.noun()), state)
	case unusable == 1:
		return fmt.Sprintf("1 of %s is %s", util.Pluralize(selected, s.noun()), state)
	default:
		return fmt.Sprintf("%d of %s are %s", unusable, util.Pluralize(selected, s.noun()), state)
	}
}

func (s *nodeScan) explainAntiAffinity(admitted *admittedPod) string {
	for _, key := range admitted.requirements.antiAffinityKeys {
		if key != corev1.LabelHostname {
			return "one per value of " + key
		}
	}
	if len(admitted.requirements.antiAffinityKeys) == 0 {
		return fmt.Sprintf("one per node for %s, on %s", admitted.ports[0], util.Pluralize(s.filterResults[usable], s.noun()))
	}
	return "one per node, on " + util.Pluralize(s.filterResults[usable], s.noun())
}

func joinWithAnd(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}
