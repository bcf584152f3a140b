package dependency

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/federation/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// localAnnotations are the prefixes of keys under which controllers record what they did in their own cluster.
var localAnnotations = []string{
	"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner",
	"cloud.google.com/neg-status", "metallb.io/ip-allocated-from-pool", "metallb.universe.tf/ip-allocated-from-pool",
	"kapp.k14s.io/",
}

// Portable returns a host object without what the host allocated to it, or keeps about it.
func Portable(source *unstructured.Unstructured) *unstructured.Unstructured {
	object := source.DeepCopy()
	delete(object.Object, "metadata")
	delete(object.Object, "status")
	object.SetNamespace(source.GetNamespace())
	object.SetName(source.GetName())
	object.SetLabels(render.CopiedLabels(source.GetLabels()))
	annotations := render.CopiedAnnotations(source.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return slices.ContainsFunc(localAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	object.SetAnnotations(annotations)

	spec, _ := object.Object["spec"].(map[string]any)
	switch source.GroupVersionKind().GroupKind() {
	case accountKind:
		delete(object.Object, "secrets")
	case serviceKind:
		dropAddresses(spec)
	case claimKind:
		delete(spec, "volumeName")
		if !choseStorageClass(source.GetManagedFields()) {
			delete(spec, "storageClassName")
		}
	}
	return object
}

func dropAddresses(service map[string]any) {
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

// choseStorageClass is false where the host filled in its default class, which a member need not have.
func choseStorageClass(managers []metav1.ManagedFieldsEntry) bool {
	return len(managers) == 0 || slices.ContainsFunc(managers, func(m metav1.ManagedFieldsEntry) bool {
		return m.Manager != "kube-controller-manager" && m.FieldsV1 != nil && bytes.Contains(m.FieldsV1.GetRawBytes(), []byte(`"f:storageClassName"`))
	})
}

// isToken is true of a Secret that a cluster fills with a credential for itself.
func isToken(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().GroupKind() == secretKind && object.Object["type"] == string(corev1.SecretTypeServiceAccountToken)
}

func pullSecretsOf(account *unstructured.Unstructured) (names []string) {
	if account.GroupVersionKind().GroupKind() != accountKind {
		return nil
	}
	references, _ := account.Object["imagePullSecrets"].([]any)
	for _, reference := range references {
		fields, _ := reference.(map[string]any)
		if name, _ := fields["name"].(string); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// marks are what Shoal records on a dependency in a member.
type marks struct {
	host, intent, overriddenBy string
	included                   bool
}

// markAnnotations are all the annotations that go when a dependency is unmarked.
var markAnnotations = []string{
	v1.AnnotationHostCluster, v1.AnnotationIntent, v1.AnnotationOverriddenBy, v1.AnnotationIncluded, v1.AnnotationOrphan,
}

func (m marks) putOn(object *unstructured.Unstructured) render.Manifest {
	labels := map[string]string{v1.LabelManaged: "true"}
	annotations := map[string]string{v1.AnnotationHostCluster: m.host, v1.AnnotationIntent: m.intent}
	if m.overriddenBy != "" {
		annotations[v1.AnnotationOverriddenBy] = m.overriddenBy
	}
	if m.included {
		annotations[v1.AnnotationIncluded] = "true"
	}
	maps.Copy(labels, object.GetLabels())
	maps.Copy(annotations, object.GetAnnotations())
	object.SetLabels(labels)
	object.SetAnnotations(annotations)
	return object.Object
}

// intentOf digests what is to be written. A Secret's values stay out of it, or they could be guessed from the digest.
func intentOf(source, desired *unstructured.Unstructured, variant string) string {
	var content any = desired.Object
	if source.GroupVersionKind().GroupKind() == secretKind {
		content = []string{string(source.GetUID()), source.GetResourceVersion(), variant}
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(content) // JSON values always encode, and a hash takes every write.
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
