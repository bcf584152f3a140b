package kinds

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
