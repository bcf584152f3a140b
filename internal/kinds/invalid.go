package kinds

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// annotationInvalid is set only in memory, by the decoder. It is never stored.
const annotationInvalid = "shoal.dev/invalid"

// WhyInvalid names the fields of a host object that could not be decoded, and that it therefore lacks. It is empty for
// an object that is whole. Nothing may be written to a member from an invalid object.
func WhyInvalid(object metav1.Object) string { return object.GetAnnotations()[annotationInvalid] }

// MarkInvalid sets what WhyInvalid returns.
func MarkInvalid(object metav1.Object, why string) {
	annotations := object.GetAnnotations()
	delete(annotations, annotationInvalid)
	if why != "" {
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations[annotationInvalid] = why
		object.SetAnnotations(annotations)
	}
}

// Unplanned returns the Ready condition of a workload for which no plan can be made at all, and otherwise nil.
func Unplanned(status *v1.WorkloadStatus) *metav1.Condition {
	c := meta.FindStatusCondition(status.Conditions, v1.ConditionReady)
	if c == nil || c.Reason != v1.StalledInvalidSpec && c.Reason != v1.StalledInternalError {
		return nil
	}
	return c
}
