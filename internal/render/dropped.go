package render

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/render/jsontree"
)

// DroppedFields lists the fields of a copy's pod spec that Shoal owns, but that the copy lacks. An API server drops a
// field behind a closed feature gate without an error, after it has recorded the field's owner.
func DroppedFields(fieldsV1 []byte, stored *corev1.PodSpec) []string {
	owned := jsontree.Map(parseFields(fieldsV1), "f:spec", "f:template", "f:spec")
	return slices.Sorted(slices.Values(absentFields("spec.template.spec", setFields(stored), owned)))
}

func absentFields(path string, value any, owned fieldSet) (paths []string) {
	if items, isList := value.([]any); isList {
		for i, item := range items {
			element, _ := itemIn(owned, item)
			paths = append(paths, absentFields(fmt.Sprintf("%s[%d]", path, i), item, jsontree.Map(owned, element))...)
		}
		return paths
	}
	for element := range owned {
		switch name, isField := fieldName(element); {
		case !isField:
		case jsontree.Value(value, name) == nil:
			paths = append(paths, path+"."+name)
		default:
			paths = append(paths, absentFields(path+"."+name, jsontree.Value(value, name), jsontree.Map(owned, element))...)
		}
	}
	return paths
}
