package importer

import (
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// otherFleetControllers holds, by API domain, the controllers whose objects Shoal does not convert.
var otherFleetControllers = map[string]string{
	"federation.k8s.io": "KubeFed before 0.1", "kubefed.k8s.io": "KubeFed before 0.1", "kubeadmiral.io": "KubeAdmiral",
	"open-cluster-management.io": "Open Cluster Management", "clusternet.io": "Clusternet", "fleet.cattle.io": "Rancher Fleet",
	"kubernetes-fleet.io": "KubeFleet", "liqo.io": "Liqo",
}

var (
	// hostKinds do their work on the host, or get their warnings elsewhere.
	hostKinds = []objectID{{kind: "HorizontalPodAutoscaler", group: "autoscaling"}, {kind: "VerticalPodAutoscaler", group: "autoscaling.k8s.io"}}
	// clusterScopedKinds are the common ones. A custom kind does not show its scope.
	clusterScopedKinds = []string{
		"APIService", "ClusterIssuer", "ClusterRole", "ClusterRoleBinding", "ClusterSecretStore", "CSIDriver", "CustomResourceDefinition",
		"GatewayClass", "IngressClass", "MutatingWebhookConfiguration", "PersistentVolume", "PriorityClass", "RuntimeClass", "StorageClass",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
	}
)

// otherFleetController names the controller that the object belongs to, if Shoal does not convert its objects.
func (a objectID) otherFleetController() string {
	for domain, name := range otherFleetControllers {
		if inDomain(a.group, domain) {
			return name
		}
	}
	return ""
}

func (a objectID) worksOnHost() bool {
	return a.group == v1.GroupVersion.Group || a.group == "keda.sh" || slices.Contains(hostKinds, objectID{kind: a.kind, group: a.group})
}

// warnOfHostOnly names an object that no workload takes along. An input without workloads may well be meant for the host.
func (c *conversion) warnOfHostOnly(o *object, anyWorkload bool) {
	switch {
	case o.id.otherFleetController() != "":
		c.warn(o.doc, "apiVersion", "belongs to %s, which is not converted, so it has no effect in Shoal; write what it says in spec.placement or spec.overrides",
			o.id.otherFleetController())
	case !anyWorkload, o.id.worksOnHost():
	case slices.Contains(clusterScopedKinds, o.id.kind):
		c.warn(o.doc, "kind", "stays on the host, because Shoal copies only namespaced objects; apply it to the members if the pods need it")
	case o.id.isBuiltin():
		c.warn(o.doc, "metadata.name", "no workload in the input uses it, so it stays on the host; if the members need it, list it in a workload's dependencies.include")
	default:
		c.warn(o.doc, "kind", "stays on the host; to send it to the members, list it in a workload's dependencies.include, "+
			"and pass --allow-kinds %s to shoal install and shoal join", o.id.kind)
	}
}
