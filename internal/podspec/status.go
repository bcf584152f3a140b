// Package podspec reads pods and their templates.
package podspec

import corev1 "k8s.io/api/core/v1"

// Condition returns the zero condition if the pod has none of that type.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// IsReady reports what the pod's status says, also if the pod is terminating or its node is down.
func IsReady(pod *corev1.Pod) bool {
	return Condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}
