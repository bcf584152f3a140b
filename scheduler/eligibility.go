package scheduler

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// AllowsNamespace reports whether workloads of the namespace may run in the member.
func AllowsNamespace(member *v1.MemberCluster, namespace string) bool {
	reserved := strings.HasPrefix(namespace, "kube-") || namespace == v1.SystemNamespace
	return slices.ContainsFunc(member.Spec.AllowedNamespaces, func(pattern string) bool {
		if pattern == namespace {
			return true
		}
		matched, _ := path.Match(pattern, namespace)
		return matched && !reserved
	})
}

// Candidates returns a test for the members that a workload selects and that allow its namespace. Plan needs the
// room of no others.
func Candidates(w v1.Workload) func(*v1.MemberCluster) bool {
	entries := entriesOf(&w.WorkloadSpec().Placement)
	return func(member *v1.MemberCluster) bool {
		return entries.find(member) >= 0 && AllowsNamespace(member, w.GetNamespace())
	}
}

// entries finds each member's entry in a placement.
type entries struct {
	list      []v1.ClusterEntry
	selector  labels.Selector
	byName    map[string]int
	selectors []entrySelector
}

type entrySelector struct {
	labels.Selector
	index int
}

var anyCluster = []v1.ClusterEntry{{Name: v1.AnyCluster}}

func entriesOf(placement *v1.Placement) entries {
	e := entries{list: placement.Clusters, selector: labels.Everything()}
	if len(e.list) == 0 {
		e.list = anyCluster
	}
	if placement.ClusterSelector != nil {
		e.selector = selectorOf(placement.ClusterSelector)
	}
	e.byName = make(map[string]int, len(e.list))
	for i := range e.list {
		if entry := &e.list[i]; entry.Selector != nil {
			e.selectors = append(e.selectors, entrySelector{selectorOf(entry.Selector), i})
		} else {
			e.byName[entry.Name] = i
		}
	}
	return e
}

// find returns the index of the member's entry, or -1 if the placement leaves it out.
func (e *entries) find(member *v1.MemberCluster) int {
	set := labels.Set(member.Labels)
	if !e.selector.Matches(set) {
		return -1
	}
	if i, ok := e.byName[member.Name]; ok {
		return i
	}
	for _, s := range e.selectors {
		if s.Matches(set) {
			return s.index
		}
	}
	if i, ok := e.byName[v1.AnyCluster]; ok {
		return i
	}
	return -1
}

// selectorOf makes an invalid selector match nothing. Promise 1 then keeps what runs.
func selectorOf(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// worstTaint returns the untolerated taint that asks the most of the workload, or nil.
func worstTaint(member *v1.MemberCluster, tolerations []corev1.Toleration) *corev1.Taint {
	var worst *corev1.Taint
	for i := range member.Spec.Taints {
		taint := &member.Spec.Taints[i]
		if taint.Key == v1.TaintFenced {
			return taint
		}
		tolerated := slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
			return t.ToleratesTaint(klog.Logger{}, taint, false)
		})
		if !tolerated && (worst == nil || severity(taint) > severity(worst)) {
			worst = taint
		}
	}
	return worst
}

func severity(taint *corev1.Taint) int {
	switch {
	case taint.Effect != corev1.TaintEffectNoExecute:
		return 0
	case taint.Key == v1.TaintDrained: // It spares workloads with data, which other NoExecute taints do not.
		return 1
	default:
		return 2
	}
}
