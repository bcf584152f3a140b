package render

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// localAnnotations are the prefixes of keys under which controllers record what they did in their own cluster.
var localAnnotations = []string{
	"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner",
	"cloud.google.com/neg-status", "metallb.io/ip-allocated-from-pool", "metallb.universe.tf/ip-allocated-from-pool",
	"kapp.k14s.io/",
}

// Portable returns a host object without its status, its server-set metadata and the values that the host allocated.
func Portable(source *unstructured.Unstructured) *unstructured.Unstructured {
	object := source.DeepCopy()
	delete(object.Object, "metadata")
	delete(object.Object, "status")
	object.SetNamespace(source.GetNamespace())
	object.SetName(source.GetName())
	object.SetLabels(withoutTrackingKeys(source.GetLabels()))
	annotations := withoutTrackingKeys(source.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return slices.ContainsFunc(localAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	object.SetAnnotations(annotations)

	spec, _ := object.Object["spec"].(map[string]any)
	switch source.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Kind: "ServiceAccount"}:
		delete(object.Object, "secrets")
	case schema.GroupKind{Kind: "Service"}:
		DropServiceAllocations(spec)
	case schema.GroupKind{Kind: "PersistentVolumeClaim"}:
		delete(spec, "volumeName")
		if !hasExplicitStorageClass(source.GetManagedFields()) {
			delete(spec, "storageClassName")
		}
	}
	return object
}

// DropServiceAllocations removes from a Service's spec the addresses, address families and ports that its cluster
// allocated. Another cluster may not have them free.
func DropServiceAllocations(service map[string]any) {
	if service["clusterIP"] != corev1.ClusterIPNone {
		delete(service, "clusterIP")
	}
	for _, field := range []string{"clusterIPs", "ipFamilies", "healthCheckNodePort"} {
		delete(service, field)
	}
	if service["ipFamilyPolicy"] == string(corev1.IPFamilyPolicySingleStack) {
		delete(service, "ipFamilyPolicy")
	}
	ports, _ := service["ports"].([]any)
	for _, port := range ports {
		if fields, ok := port.(map[string]any); ok {
			delete(fields, "nodePort")
		}
	}
}

// hasExplicitStorageClass is false where the host filled in its default class, which a member need not have.
func hasExplicitStorageClass(managers []metav1.ManagedFieldsEntry) bool {
	return len(managers) == 0 || slices.ContainsFunc(managers, func(m metav1.ManagedFieldsEntry) bool {
		return m.Manager != "kube-controller-manager" && m.FieldsV1 != nil && bytes.Contains(m.FieldsV1.GetRawBytes(), []byte(`"f:storageClassName"`))
	})
}
