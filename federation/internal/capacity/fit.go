package capacity

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"shoal.dev/shoal/internal/kinds"
)

// WhyUnfit says why an admitted pod does not fit on one node beside the given pods, without preemption. The answer ends
// a sentence that starts with the node's name, and is empty if the pod fits. It names no pod of another namespace.
func WhyUnfit(pod *corev1.Pod, object *corev1.Node, others []corev1.Pod) string {
	c := NewCache(Listener{})
	c.putNode(object)
	n, filter := &c.nodes[0], newNodeFilter(&pod.Spec)
	switch taint := filter.untoleratedTaint(n); {
	case !n.ready:
		return "is not Ready"
	case taint != nil && *taint == cordonTaint && object.Spec.Unschedulable:
		return "is cordoned"
	case taint != nil:
		return fmt.Sprintf("has the taint %s, which the pod does not tolerate", taint.ToString())
	case !filter.matchesAffinity(object):
		return "does not match the pod's node selector or affinity"
	}

	needs := &admittedPod{podResources: newPodResources(pod)}
	for i := range others {
		other := &others[i]
		if other.DeletionTimestamp != nil {
			continue // The scheduler places the pod as soon as this one has gone.
		}
		c.addUsage(&n.usage, newPodResources(other), 1)
		if n.portTaken(needs) {
			return "already uses a host port that the pod needs"
		}
		if pod.Namespace == other.Namespace && (repels(pod, other, object) || repels(other, pod, object)) {
			return fmt.Sprintf("runs %s, and anti-affinity keeps the two pods apart", other.Name)
		}
	}
	for _, request := range needs.requests {
		if free := n.freeFor(needs, request.name, c.column(request.name)); free < request.value {
			return fmt.Sprintf("has no room: the pod needs %s %s, and %s is free",
				request.quantity(), request.name, amount{request.name, max(0, free)}.quantity())
		}
	}
	return ""
}

// repels reports whether a's required anti-affinity keeps it off a node that runs b. Terms with a namespace selector
// are left to the member's scheduler.
func repels(a, b *corev1.Pod, object *corev1.Node) bool {
	if a.Spec.Affinity == nil || a.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(a.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(t corev1.PodAffinityTerm) bool {
		_, inDomain := object.Labels[t.TopologyKey]
		inNamespace := slices.Contains(t.Namespaces, b.Namespace) || len(t.Namespaces) == 0 && t.NamespaceSelector == nil
		return inDomain && inNamespace && kinds.Selector(t.LabelSelector).Matches(labels.Set(b.Labels))
	})
}
