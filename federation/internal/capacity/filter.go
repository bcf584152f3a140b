package capacity

import (
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// nodeFilter says which nodes a pod may run on, however full they are. It is never modified.
type nodeFilter struct {
	// key is equal for equal filters.
	key         string
	nodeName    string
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
	// labelKeys lists the label keys whose values alone decide the affinity. It is nil if caching by them is useless.
	labelKeys []string
}

func newNodeFilter(spec *corev1.PodSpec) *nodeFilter {
	relevant := corev1.PodSpec{NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		relevant.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
	}
	return &nodeFilter{
		key:         hashOf(&relevant),
		nodeName:    spec.NodeName,
		affinity:    nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, relevant.Affinity),
		tolerations: spec.Tolerations,
		labelKeys:   affinityLabelKeys(&relevant),
	}
}

func affinityLabelKeys(spec *corev1.PodSpec) []string {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil // A bare selector is as quick to match as to look up.
	}
	keys := slices.Collect(maps.Keys(spec.NodeSelector))
	for _, term := range spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		if len(term.MatchFields) > 0 {
			return nil
		}
		for _, requirement := range term.MatchExpressions {
			keys = append(keys, requirement.Key)
		}
	}
	if slices.Contains(keys, corev1.LabelHostname) {
		return nil
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (f *nodeFilter) matchesAffinity(object *corev1.Node) bool {
	matches, _ := f.affinity.Match(object) // A term that does not parse matches no node, as in the scheduler.
	return matches
}

// untoleratedTaint returns the first taint that keeps the pod off the node, or nil.
func (f *nodeFilter) untoleratedTaint(n *node) *corev1.Taint {
	for i := range n.object.Spec.Taints {
		taint := &n.object.Spec.Taints[i]
		// Only the scheduler enforces NoSchedule, and a pod that names its node bypasses the scheduler.
		enforced := f.nodeName == "" || taint.Effect == corev1.TaintEffectNoExecute
		if enforced && !schedulinghelper.TolerationsTolerateTaint(logr.Discard(), f.tolerations, taint, true) {
			return taint
		}
	}
	return nil
}

type filterResult uint8

const (
	notEvaluated filterResult = iota
	absent
	unselected
	notReady
	tainted
	usable
	filterResultCount
)

// maxCachedFilters bounds the filter results that a Cache keeps, at a byte for each node and filter.
const maxCachedFilters = 256

// nodeMatcher evaluates a filter on nodes. The Cache remembers each result until that node changes.
type nodeMatcher struct {
	filter        *nodeFilter
	nodes         []node
	filterResults []filterResult
	// selected remembers the affinity's answers by the values of the filter's labelKeys, which most nodes share.
	selected map[string]bool
}

func (c *Cache) matcherFor(f *nodeFilter) nodeMatcher {
	filterResults, found := c.filterResults[f.key]
	if !found && len(c.filterResults) >= maxCachedFilters {
		for key := range c.filterResults {
			delete(c.filterResults, key)
			break
		}
	}
	if missing := len(c.nodes) - len(filterResults); missing > 0 {
		filterResults = append(filterResults, make([]filterResult, missing)...)
		c.filterResults[f.key] = filterResults
	}
	return nodeMatcher{filter: f, nodes: c.nodes, filterResults: filterResults}
}

func (m *nodeMatcher) of(id nodeID) filterResult {
	if m.filterResults[id] == notEvaluated {
		m.filterResults[id] = m.evaluate(&m.nodes[id])
	}
	return m.filterResults[id]
}

func (m *nodeMatcher) evaluate(n *node) filterResult {
	f := m.filter
	if n.object == nil {
		return absent
	}
	if !m.selects(n.object) || f.nodeName != "" && f.nodeName != n.name {
		return unselected
	}
	if !n.ready {
		return notReady
	}
	if f.untoleratedTaint(n) != nil {
		return tainted
	}
	return usable
}

func (m *nodeMatcher) selects(object *corev1.Node) bool {
	if m.filter.labelKeys == nil {
		return m.filter.matchesAffinity(object)
	}
	values := make([]byte, 0, 256)
	for _, key := range m.filter.labelKeys {
		if value, found := object.Labels[key]; found {
			values = append(append(values, '='), value...)
		}
		values = append(values, ',')
	}
	selected, found := m.selected[string(values)]
	if !found {
		if m.selected == nil {
			m.selected = map[string]bool{}
		}
		selected = m.filter.matchesAffinity(object)
		m.selected[string(values)] = selected
	}
	return selected
}
