// Package builtin knows Kubernetes' own kinds, as far as Shoal puts them in members.
package builtin

import (
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kinds.
const (
	Deployment  = "Deployment"
	ReplicaSet  = "ReplicaSet"
	StatefulSet = "StatefulSet"

	Namespace             = "Namespace"
	ConfigMap             = "ConfigMap"
	Secret                = "Secret"
	Service               = "Service"
	ServiceAccount        = "ServiceAccount"
	PersistentVolumeClaim = "PersistentVolumeClaim"

	Ingress             = "Ingress"
	NetworkPolicy       = "NetworkPolicy"
	PodDisruptionBudget = "PodDisruptionBudget"
)

// APIVersions holds each kind's API version.
var APIVersions = map[string]string{
	Deployment: "apps/v1", ReplicaSet: "apps/v1", StatefulSet: "apps/v1",
	Namespace: "v1", ConfigMap: "v1", Secret: "v1", Service: "v1", ServiceAccount: "v1", PersistentVolumeClaim: "v1",
	Ingress: "networking.k8s.io/v1", NetworkPolicy: "networking.k8s.io/v1", PodDisruptionBudget: "policy/v1",
}

// PodSecurityLabels returns those of a namespace's labels that set its Pod Security level.
func PodSecurityLabels(namespace metav1.Object) map[string]string {
	labels := maps.Clone(namespace.GetLabels())
	maps.DeleteFunc(labels, func(key, _ string) bool { return !strings.HasPrefix(key, "pod-security.kubernetes.io/") })
	return labels
}
