package capacity

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/util"
)

// survey is the result of a walk over the nodes.
type survey struct {
	free     int32
	verdicts [verdictCount]int
	// scarce marks the requests that run out first on some usable node.
	scarce []bool
	// full is true if some usable node has no room at all, for want of resources.
	full bool
	// portTaken is true if some other pod has a host port that is needed.
	portTaken bool
	// apart is true if keeping the owner's pods apart bounds some node.
	apart bool
}

// survey counts how many more pods fit on the nodes, until there are enough. It notes each node's number in fits,
// unless that is nil.
func (l *Cache) survey(c *claim, enough int32, fits []int32) survey {
	s := survey{scarce: make([]bool, len(c.requests))}
	columns := make([]int, len(c.requests))
	for i, each := range c.requests {
		columns[i] = l.column(each.name)
	}
	judge, spacing := l.judgeBy(c.filter), l.spacingOf(c)
	for id := nodeID(0); int(id) < len(l.nodes) && s.free < enough; id++ {
		verdict := judge.of(id)
		s.verdicts[verdict]++
		if verdict != usable {
			continue
		}
		n := &l.nodes[id]
		if spacing != nil && spacing.taken(id) {
			s.apart = true
			continue
		}
		if len(c.ports) > 0 && n.portTaken(c.demand) {
			s.portTaken = true
			continue
		}
		fit, scarcest := int32(unbounded), 0
		for i, each := range c.requests {
			free := n.freeFor(c.demand, each.name, columns[i])
			if many := howMany(free, each.value); many < fit {
				fit, scarcest = many, i
			}
		}
		if fit > 0 && spacing != nil && spacing.take(id) {
			fit, s.apart = 1, true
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

// spacing tracks where an owner's pods are, if they keep each other away by anti-affinity or by host ports.
type spacing struct {
	nodes          []node
	byPort, byHost bool
	onNode         []bool
	// domains holds the values in use of each topology key other than the hostname.
	domains map[string]map[string]bool
}

func (l *Cache) spacingOf(c *claim) *spacing {
	if len(c.shape.apart) == 0 && len(c.ports) == 0 {
		return nil
	}
	s := &spacing{nodes: l.nodes, byPort: len(c.ports) > 0, onNode: make([]bool, len(l.nodes))}
	for _, key := range c.shape.apart {
		if key == corev1.LabelHostname {
			s.byHost = true
			continue
		}
		if s.domains == nil {
			s.domains = map[string]map[string]bool{}
		}
		s.domains[key] = map[string]bool{}
	}
	holds := l.holder(c)
	for _, p := range l.podsOf(c.owner) {
		if holds(p) {
			s.take(p.node)
		}
	}
	return s
}

func (s *spacing) taken(id nodeID) bool {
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
func (s *spacing) take(id nodeID) bool {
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

// explain names what an operator would have to change first. The survey must have seen every node.
func (s *survey) explain(d *demand) string {
	selected := s.verdicts[notReady] + s.verdicts[tainted] + s.verdicts[usable]
	switch {
	case selected == 0 && d.filter.nodeName != "":
		return fmt.Sprintf("node %s does not exist or is not selected", d.filter.nodeName)
	case selected == 0 && s.verdicts[unselected] == 0:
		return "there are no nodes"
	case selected == 0:
		return "no node matches the node selector and affinity"
	case 2*s.verdicts[usable] <= selected:
		return s.explainUnusable(selected)
	case s.apart && !s.full && !s.portTaken:
		return s.explainSpacing(d)
	}
	var wants []string
	for i, each := range d.requests {
		if s.scarce[i] {
			wants = append(wants, each.String())
		}
	}
	if s.portTaken || s.apart && len(d.ports) > 0 {
		for _, port := range d.ports {
			wants = append(wants, port.String())
		}
	}
	words := "no " + s.noun()
	if s.apart && len(d.ports) == 0 {
		words += " that anti-affinity allows"
	}
	words += " has " + listed(wants) + " free"
	if s.free > 0 {
		words += " after that"
	}
	return words
}

func (s *survey) noun() string {
	if s.verdicts[unselected] > 0 {
		return "matching node"
	}
	return "node"
}

func (s *survey) explainUnusable(selected int) string {
	state := "cordoned, tainted or not Ready"
	if s.verdicts[notReady] == 0 {
		state = "cordoned or tainted"
	} else if s.verdicts[tainted] == 0 {
		state = "not Ready"
	}
	switch unusable := selected - s.verdicts[usable]; {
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

func (s *survey) explainSpacing(d *demand) string {
	for _, key := range d.shape.apart {
		if key != corev1.LabelHostname {
			return "one per value of " + key
		}
	}
	if len(d.shape.apart) == 0 {
		return fmt.Sprintf("one per node for %s, on %s", d.ports[0], util.Pluralize(s.verdicts[usable], s.noun()))
	}
	return "one per node, on " + util.Pluralize(s.verdicts[usable], s.noun())
}

func listed(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}
