package dependency

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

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
