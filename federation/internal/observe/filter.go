package observe

import (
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
	}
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

func (f *nodeFilter) judge(n *node) verdict {
	if n.object == nil {
		return absent
	}
	// A term that does not parse matches no node, as in the scheduler.
	if selected, _ := f.affinity.Match(n.object); !selected || f.nodeName != "" && f.nodeName != n.name {
		return unselected
	}
	if !n.ready {
		return notReady
	}
	for i := range n.object.Spec.Taints {
		taint := &n.object.Spec.Taints[i]
		// A pod that names its node never meets the scheduler, which alone heeds NoSchedule.
		heeded := f.nodeName == "" || taint.Effect == corev1.TaintEffectNoExecute
		if heeded && !schedulinghelper.TolerationsTolerateTaint(logr.Discard(), f.tolerations, taint, true) {
			return tainted
		}
	}
	return usable
}

// rememberedFilters bounds the verdicts that a ledger keeps, at a byte for each node and filter.
const rememberedFilters = 256

// judge gives a filter's verdicts, which the ledger remembers until the node changes.
type judge struct {
	filter   *nodeFilter
	nodes    []node
	verdicts []verdict
}

func (l *Ledger) judgeBy(f *nodeFilter) judge {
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
	return judge{f, l.nodes, verdicts}
}

func (j *judge) of(id nodeID) verdict {
	if j.verdicts[id] == unjudged {
		j.verdicts[id] = j.filter.judge(&j.nodes[id])
	}
	return j.verdicts[id]
}
