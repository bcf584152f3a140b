package migration

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
)

func controlledBy(pod *corev1.Pod, uid types.UID) bool {
	ref := metav1.GetControllerOfNoCopy(pod)
	return ref != nil && ref.UID == uid
}

func marked(pod *corev1.Pod) bool { return pod != nil && pod.Labels[mark] != "" }

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// active is true for a pod that its owner counts.
func active(pod *corev1.Pod) bool { return pod != nil && pod.DeletionTimestamp == nil && !ended(pod) }

func ready(pod *corev1.Pod) bool {
	return active(pod) && podspec.IsReady(pod)
}

// trouble says why a pod is not Ready, after a colon. A container's own messages are left out, as they may hold anything.
func trouble(pod *corev1.Pod) string {
	if c := podspec.Condition(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse && c.Message != "" {
		why, _, _ := strings.Cut(c.Message, " preemption:")
		return ": " + why
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.State.Waiting != nil && c.State.Waiting.Reason != "" {
			return fmt.Sprintf(": container %s is in %s", c.Name, c.State.Waiting.Reason)
		}
	}
	if pod.Status.Reason != "" {
		return ": " + pod.Status.Reason
	}
	return ""
}

func selects(selector *metav1.LabelSelector, pod *corev1.Pod) bool {
	return kinds.Selector(selector).Matches(labels.Set(pod.Labels))
}
