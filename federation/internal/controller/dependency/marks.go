package dependency

import (
	"maps"
	"strings"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// marks are what Shoal records on a dependency in a member.
type marks struct {
	host, intent, overriddenBy string
	// pullSecrets is set only on a ServiceAccount.
	pullSecrets string
	included    bool
}

// objectState is what matters about an object in a member. It is zero if there is none, and ignores the status.
type objectState struct {
	uid               types.UID
	managed, deleting bool
	// controlled is true when a controller in the member owns the object.
	controlled bool
	// orphaned is true when an orphaned copy uses the object.
	orphaned bool
	marks
	// fields is the set that Shoal owns, in the form of managedFields.
	fields unique.Handle[string]
}

func (s objectState) exists() bool { return s.uid != "" }

func (s objectState) markedBy(host string) bool { return s.managed && s.host == host }

func (s objectState) ofFirstRelease() bool {
	return s.managed && !strings.HasSuffix(s.intent, render.IntentSuffix)
}

func stateOf(object metav1.Object) objectState {
	s := objectState{
		uid:        object.GetUID(),
		managed:    object.GetLabels()[v1.LabelManaged] == "true",
		deleting:   object.GetDeletionTimestamp() != nil,
		controlled: metav1.GetControllerOfNoCopy(object) != nil,
		fields:     unique.Make(""),
	}
	if !s.managed {
		return s
	}
	annotations := object.GetAnnotations()
	s.orphaned = annotations[v1.AnnotationOrphan] == "true"
	s.marks = marks{
		host:         unique.Make(annotations[v1.AnnotationHostCluster]).Value(),
		intent:       annotations[v1.AnnotationIntent],
		overriddenBy: annotations[v1.AnnotationOverriddenBy],
		pullSecrets:  annotations[v1.AnnotationPullSecrets],
		included:     annotations[v1.AnnotationIncluded] == "true",
	}
	for _, entry := range object.GetManagedFields() {
		if render.IsShoalsApply(entry) {
			s.fields = unique.Make(string(entry.FieldsV1.GetRawBytes()))
		}
	}
	return s
}

// workloadName is how marks and messages name a workload, such as FleetDeployment/web.
func workloadName(key capacity.WorkloadKey) string {
	if kind, err := kinds.ForNative(key.Kind); err == nil {
		return kind.Name + "/" + key.Name
	}
	return key.Kind + "/" + key.Name
}

func parseWorkloadName(namespace, text string) (key capacity.WorkloadKey, ok bool) {
	kindName, name, _ := strings.Cut(text, "/")
	kind, err := kinds.Named(kindName)
	if err != nil {
		return key, false
	}
	return capacity.WorkloadKey{Kind: kind.NativeName, Namespace: namespace, Name: name}, true
}

func (m marks) putOn(object *unstructured.Unstructured) render.Manifest {
	labels := map[string]string{v1.LabelManaged: "true"}
	annotations := map[string]string{v1.AnnotationHostCluster: m.host, v1.AnnotationIntent: m.intent}
	if m.overriddenBy != "" {
		annotations[v1.AnnotationOverriddenBy] = m.overriddenBy
	}
	if m.pullSecrets != "" {
		annotations[v1.AnnotationPullSecrets] = m.pullSecrets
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
func intentOf(source, desired *unstructured.Unstructured, overridesDigest string) string {
	if source.GroupVersionKind().GroupKind() == secretKind {
		return render.Digest(source.GetUID(), source.GetResourceVersion(), overridesDigest)
	}
	return render.Digest(desired.Object)
}
