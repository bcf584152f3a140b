package dependency

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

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
	if source.GroupVersionKind().GroupKind() == secretKind {
		return render.Digest(source.GetUID(), source.GetResourceVersion(), variant)
	}
	return render.Digest(desired.Object)
}
