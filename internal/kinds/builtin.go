package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// The kinds, other than the native workload kinds, that Shoal puts in members without a further grant.
const (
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

// APIVersions holds the API version of each of those kinds, and of each native workload kind.
var APIVersions = func() map[string]string {
	versions := map[string]string{
		Namespace: "v1", ConfigMap: "v1", Secret: "v1", Service: "v1", ServiceAccount: "v1", PersistentVolumeClaim: "v1",
		Ingress: "networking.k8s.io/v1", NetworkPolicy: "networking.k8s.io/v1", PodDisruptionBudget: "policy/v1",
	}
	for _, kind := range All {
		versions[kind.NativeName] = kind.NativeResource().GroupVersion().String()
	}
	return versions
}()

// NeverCopied is true of the kinds that Shoal reads or writes for its own work. They cannot be dependencies, and its
// rights to them are not a grant.
func NeverCopied(kind schema.GroupKind) bool {
	switch kind.Group {
	case v1.GroupVersion.Group, "apps", "coordination.k8s.io", "events.k8s.io":
		return true
	case "":
		return slices.Contains([]string{"Pod", "ReplicationController", "Event", Namespace, "Node"}, kind.Kind)
	}
	return false
}
