package render

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

var budgetLimits = []string{"minAvailable", "maxUnavailable"}

// SetBudgetShare gives a PodDisruptionBudget one member's part. It records the whole limit, for a host that is rebuilt
// from its members.
func SetBudgetShare(budget *unstructured.Unstructured, maxUnavailable int32) {
	spec, whole := jsontree.EnsureMap(budget.Object, "spec"), map[string]any{}
	for _, name := range budgetLimits {
		if spec[name] != nil {
			whole[name] = spec[name]
			delete(spec, name)
		}
	}
	encoded, _ := json.Marshal(whole) // JSON values always encode.
	jsontree.EnsureMap(budget.Object, "metadata", "annotations")[v1.AnnotationWholeBudget] = string(encoded)
	spec["maxUnavailable"] = int64(maxUnavailable)
}

// restoreWholeBudget undoes SetBudgetShare on an object that was made from the divided one.
func restoreWholeBudget(object, divided *unstructured.Unstructured) {
	var whole map[string]any
	_ = utiljson.Unmarshal([]byte(divided.GetAnnotations()[v1.AnnotationWholeBudget]), &whole) // Most objects have none.
	for _, name := range budgetLimits {
		if whole[name] != nil {
			spec := jsontree.EnsureMap(object.Object, "spec")
			delete(spec, "maxUnavailable")
			spec[name] = whole[name]
		}
	}
}
