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
	// deciding lists the label keys whose values alone decide the affinity. It is nil if no two nodes would agree.
	deciding []string
}

func newNodeFilter(spec *corev1.PodSpec) *nodeFilter {
	relevant := corev1.PodSpec{NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		relevant.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
	}
	return &nodeFilter{
		key:         digestOf(&relevant),
		nodeName:    spec.NodeName,
		affinity:    nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, relevant.Affinity),
		tolerations: spec.Tolerations,
		deciding:    decidingKeys(&relevant),
	}
}

func decidingKeys(spec *corev1.PodSpec) []string {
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

type verdict uint8

const (
	unjudged verdict = iota
	absent
	unselected
	notReady
	tainted
	usable
	verdictCount
)

// rememberedFilters bounds the verdicts that a ledger keeps, at a byte for each node and filter.
const rememberedFilters = 256

// judge gives a filter's verdicts, which the ledger remembers until the node changes.
type judge struct {
	filter   *nodeFilter
	nodes    []node
	verdicts []verdict
	// selected remembers the affinity's answers by the values of the deciding labels, which most nodes share.
	selected map[string]bool
}

func (l *Cache) judgeBy(f *nodeFilter) judge {
	verdicts, found := l.verdicts[f.key]
	if !found && len(l.verdicts) >= rememberedFilters {
		for key := range l.verdicts {
			delete(l.verdicts, key)
			break
		}
	}
	if missing := len(l.nodes) - len(verdicts); missing > 0 {
		verdicts = append(verdicts, make([]verdict, missing)...)
		l.verdicts[f.key] = verdicts
	}
	return judge{filter: f, nodes: l.nodes, verdicts: verdicts}
}

func (j *judge) of(id nodeID) verdict {
	if j.verdicts[id] == unjudged {
		j.verdicts[id] = j.decide(&j.nodes[id])
	}
	return j.verdicts[id]
}

func (j *judge) decide(n *node) verdict {
	f := j.filter
	if n.object == nil {
		return absent
	}
	if !j.selects(n.object) || f.nodeName != "" && f.nodeName != n.name {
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

func (j *judge) selects(object *corev1.Node) bool {
	if j.filter.deciding == nil {
		return j.filter.matchesAffinity(object)
	}
	values := make([]byte, 0, 256)
	for _, key := range j.filter.deciding {
		if value, found := object.Labels[key]; found {
			values = append(append(values, '='), value...)
		}
		values = append(values, ',')
	}
	selected, found := j.selected[string(values)]
	if !found {
		if j.selected == nil {
			j.selected = map[string]bool{}
		}
		selected = j.filter.matchesAffinity(object)
		j.selected[string(values)] = selected
	}
	return selected
}
