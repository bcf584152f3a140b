package migration

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

var cordonToleration = corev1.Toleration{Key: cordon.Key, Operator: corev1.TolerationOpExists, Effect: cordon.Effect}

// aim sends a pod to the move's target.
func aim(pod *corev1.Pod, m *v1.Migration) {
	pin(pod, m.Spec.To.Node)
	if path := m.Spec.RestoreFrom; path != "" {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, annotationSnapshotPolicy, "restore")
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, annotationSnapshotPath, path)
	}
}

// aimBack sends a pod to the node that the original ran on, even if cordoned. If that cannot take it, any node may.
func aimBack(pod *corev1.Pod, origin node) {
	if origin.Node == nil {
		return
	}
	back := pod.DeepCopy()
	pin(back, origin.Name)
	if origin.Spec.Unschedulable {
		back.Spec.Tolerations = append(back.Spec.Tolerations, cordonToleration)
	}
	if origin.whyUnfit(back) == "" {
		*pod = *back
	}
}

// pin uses affinity, for a pod with a nodeName would skip the scheduler's checks.
func pin(pod *corev1.Pod, node string) {
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	if pod.Spec.Affinity.NodeAffinity == nil {
		pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	if len(termsOf(pod)) == 0 {
		pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}}
	}
	terms := termsOf(pod)
	for i := range terms {
		terms[i].MatchFields = append(terms[i].MatchFields,
			corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}})
	}
}

func unpin(pod *corev1.Pod) {
	terms := termsOf(pod)
	for i := range terms {
		terms[i].MatchFields = terms[i].MatchFields[:len(terms[i].MatchFields)-1]
		if len(terms[i].MatchFields)+len(terms[i].MatchExpressions) == 0 {
			pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
		}
	}
	if last := len(pod.Spec.Tolerations) - 1; last >= 0 && pod.Spec.Tolerations[last] == cordonToleration {
		pod.Spec.Tolerations = pod.Spec.Tolerations[:last]
	}
}

// pinOf returns the node that pin has named, if it has.
func pinOf(pod *corev1.Pod) (node string) {
	for _, term := range termsOf(pod) {
		if len(term.MatchFields) == 0 {
			return ""
		}
		last := term.MatchFields[len(term.MatchFields)-1]
		if last.Operator != corev1.NodeSelectorOpIn || len(last.Values) != 1 || node != "" && node != last.Values[0] {
			return ""
		}
		node = last.Values[0]
	}
	return node
}

func termsOf(pod *corev1.Pod) []corev1.NodeSelectorTerm {
	a := pod.Spec.Affinity
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}
