package status

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Current reports whether the workload's status describes its spec.
func Current(w v1.Workload) bool { return w.WorkloadStatus().ObservedGeneration >= w.GetGeneration() }

// Share returns a member's entry in a status. It is empty if there is none.
func Share(status *v1.WorkloadStatus, member string) v1.ClusterStatus {
	return ptr.Deref(kinds.Share(status, member), v1.ClusterStatus{})
}

// readiness splits the message of the condition Ready from the warnings that the scheduler adds to it.
func readiness(status *v1.WorkloadStatus) (message, warnings string) {
	if ready := meta.FindStatusCondition(status.Conditions, v1.ConditionReady); ready != nil {
		message, warnings, _ = strings.Cut(ready.Message, "; warning: ")
	}
	return message, warnings
}

// Warnings returns what a status says is probably a mistake.
func Warnings(status *v1.WorkloadStatus) []string {
	if _, warnings := readiness(status); warnings != "" {
		return []string{warnings}
	}
	return nil
}

// Stalled returns the condition of that name if it is True, and else nil.
func Stalled(status *v1.WorkloadStatus) *metav1.Condition {
	if !meta.IsStatusConditionTrue(status.Conditions, v1.ConditionStalled) {
		return nil
	}
	return meta.FindStatusCondition(status.Conditions, v1.ConditionStalled)
}

// Trouble returns what is wrong in a member: the part of its entry's message after the ordinals and the share's reason.
func Trouble(share v1.ClusterStatus) string {
	message := share.Message
	if share.Ordinals != nil {
		_, message, _ = strings.Cut(message, "; ")
	}
	_, trouble, _ := strings.Cut(message, "; ")
	return trouble
}
