package render

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// fixedField is the path, with dots, of a field that no override may change.
type fixedField string

var (
	objectFields = []fixedField{"apiVersion", "kind", "status"}
	// The update strategy and the management policy of a StatefulSet hold across the fleet.
	copyFields = slices.Concat(objectFields, []fixedField{
		"spec.selector", "spec.replicas", "spec.ordinals", "spec.updateStrategy", "spec.podManagementPolicy",
	})
)

func checkUnchanged(before, after map[string]any, fixed []fixedField) error {
	var paths [][]string
	for _, field := range fixed {
		paths = append(paths, strings.Split(string(field), "."))
	}
	for _, key := range keysAt([]string{"metadata"}, before, after) {
		if key != "labels" && key != "annotations" {
			paths = append(paths, []string{"metadata", key})
		}
	}
	for _, parent := range [][]string{
		{"metadata", "labels"}, {"metadata", "annotations"}, {"spec", "template", "metadata", "labels"},
	} {
		for _, key := range keysAt(parent, before, after) {
			if inDomain(key, v1.GroupVersion.Group) {
				paths = append(paths, slices.Concat(parent, []string{key}))
			}
		}
	}
	for _, path := range paths {
		if !reflect.DeepEqual(valueAt(before, path), valueAt(after, path)) {
			return fmt.Errorf("an override cannot change %s; leave it out", strings.Join(path, "."))
		}
	}
	return nil
}

func keysAt(path []string, objects ...map[string]any) []string {
	var keys []string
	for _, object := range objects {
		members, _ := valueAt(object, path).(map[string]any)
		keys = slices.AppendSeq(keys, maps.Keys(members))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// valueAt returns nil where the path leads nowhere.
func valueAt(object map[string]any, path []string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	return value
}
