package render

import (
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// instanceLabel is the label by which Argo CD tracked its objects before version 3.
const instanceLabel = "app.kubernetes.io/instance"

// CopiedLabels returns those of a host object's labels that its copies carry.
func CopiedLabels(labels map[string]string) map[string]string { return withoutTrackingKeys(labels) }

// copyLabels returns the labels of a workload's copies. They include its application, so that shoal adopt can rebuild
// that after the host is lost.
func copyLabels(w v1.Workload) map[string]string {
	labels := withoutTrackingKeys(w.GetLabels())
	if name := w.GetLabels()[v1.LabelApplication]; name != "" {
		labels[v1.LabelApplication] = name
	}
	return labels
}

// withoutTrackingKeys returns labels or annotations without the tracking keys, as a new map that is never nil.
func withoutTrackingKeys(all map[string]string) map[string]string {
	kept := make(map[string]string, len(all))
	maps.Copy(kept, all)
	maps.DeleteFunc(kept, isTrackingKey)
	return kept
}

// isTrackingKey is true of the keys by which a tool knows its own objects. It would prune a copy that had them.
func isTrackingKey(key, value string) bool {
	switch key {
	case "app.kubernetes.io/managed-by":
		return value == "Helm"
	case "helm.sh/chart":
		return false
	case instanceLabel, "deployment.kubernetes.io/revision", "config.k8s.io/owning-inventory":
		return true
	}
	return InDomain(key, v1.GroupVersion.Group, "kubectl.kubernetes.io", "applyset.kubernetes.io", "helm.sh",
		"argocd.argoproj.io", "fluxcd.io")
}

// InDomain reports whether the prefix of a label or annotation key is one of the domains, or a subdomain of one.
func InDomain(key string, domains ...string) bool {
	prefix, _, qualified := strings.Cut(key, "/")
	for _, domain := range domains {
		if qualified && (prefix == domain || strings.HasSuffix(prefix, "."+domain)) {
			return true
		}
	}
	return false
}

// PodSecurityLabels returns those of a namespace's labels that set its Pod Security level.
func PodSecurityLabels(namespace metav1.Object) map[string]string {
	labels := maps.Clone(namespace.GetLabels())
	maps.DeleteFunc(labels, func(key, _ string) bool { return !strings.HasPrefix(key, "pod-security.kubernetes.io/") })
	return labels
}
