package migration

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"shoal.dev/shoal/federation/internal/capacity"
)

var cordon = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// node is a node, or nil for none, with the pods on it that have not ended.
type node struct {
	*corev1.Node
	pods []corev1.Pod
}

func nodeReady(n *corev1.Node) bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// whyUnfit ends a sentence that starts with the node's name, or is empty. It names no pod of another namespace.
func (n node) whyUnfit(pod *corev1.Pod) string {
	switch {
	case n.Node == nil:
		return "does not exist"
	case !nodeReady(n.Node):
		return "is not Ready"
	case n.Spec.Unschedulable && !schedulinghelper.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, &cordon, true):
		return "is cordoned"
	}
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	if taint, found := schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), n.Spec.Taints, pod.Spec.Tolerations, repels, true); found {
		return fmt.Sprintf("has the taint %s, which the pod does not tolerate", taint.ToString())
	}
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(n.Node); !matches {
		return "does not match the pod's node selector or affinity"
	}

	return n.whyCrowded(pod)
}

// whyCrowded is the part of whyUnfit that the other pods cause.
func (n node) whyCrowded(pod *corev1.Pod) string {
	free := n.Status.Allocatable.DeepCopy()
	for i := range n.pods {
		other := &n.pods[i]
		if other.DeletionTimestamp != nil {
			continue // The scheduler places the pod as soon as this one has gone.
		}
		if capacity.ShareHostPort(&pod.Spec, &other.Spec) {
			return "already uses a host port that the pod needs"
		}
		if n.keepsApart(pod, other) {
			return fmt.Sprintf("runs %s, and anti-affinity keeps the two pods apart", other.Name)
		}
		for name, amount := range requestsOf(other) {
			if left, offered := free[name]; offered {
				left.Sub(amount)
				free[name] = left
			}
		}
	}
	needs := requestsOf(pod)
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		if need, left := needs[name], free[name]; !need.IsZero() && need.Cmp(left) > 0 {
			return fmt.Sprintf("has no room: the pod needs %s %s, and %s is free", need.String(), name, left.String())
		}
	}
	return ""
}

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: len(pod.Status.ContainerStatuses) > 0})
	requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return requests
}

// keepsApart knows the anti-affinity within one namespace and node. The rest is left to the member's scheduler.
func (n node) keepsApart(a, b *corev1.Pod) bool {
	shuns := func(a, b *corev1.Pod) bool {
		if a.Spec.Affinity == nil || a.Spec.Affinity.PodAntiAffinity == nil {
			return false
		}
		return slices.ContainsFunc(a.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(t corev1.PodAffinityTerm) bool {
			_, inDomain := n.Labels[t.TopologyKey]
			here := slices.Contains(t.Namespaces, b.Namespace) || len(t.Namespaces) == 0 && t.NamespaceSelector == nil
			return inDomain && here && selects(t.LabelSelector, b)
		})
	}
	return a.Namespace == b.Namespace && (shuns(a, b) || shuns(b, a))
}
