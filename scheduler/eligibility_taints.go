package scheduler

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// worstTaint returns the untolerated taint that asks the most of the workload, or nil.
func worstTaint(member *v1.MemberCluster, tolerations []corev1.Toleration) *corev1.Taint {
	var worst *corev1.Taint
	for i := range member.Spec.Taints {
		taint := &member.Spec.Taints[i]
		if taint.Key == v1.TaintFenced {
			return taint
		}
		if !kinds.Tolerates(tolerations, taint) && (worst == nil || severity(taint) > severity(worst)) {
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

func describeTaint(taint *corev1.Taint) string {
	if word, ours := strings.CutPrefix(taint.Key, "shoal.dev/"); ours {
		return word
	}
	return "has the taint " + taint.ToString()
}
