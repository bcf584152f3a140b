package render

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Target is what an override changes.
type Target int

const (
	// TargetCopy is a workload's copy in a member.
	TargetCopy Target = iota
	// TargetDependency is an object that is copied along with a workload.
	TargetDependency
)

var (
	// immutableFields are immutable in every object.
	immutableFields = []string{"apiVersion", "kind", "status"}
	// immutableSpecFields are immutable in a copy, because they are planned for the fleet as a whole.
	immutableSpecFields = []string{"selector", "replicas", "ordinals", "updateStrategy", "podManagementPolicy"}
	// markedMaps are the maps in which Shoal's own keys are immutable.
	markedMaps = [][]string{{"metadata", "labels"}, {"metadata", "annotations"}, {"spec", "template", "metadata", "labels"}}
)

// IsImmutable reports whether a path leads to, or into, a field that no override may change.
func IsImmutable(target Target, path []string) bool {
	for _, parent := range markedMaps {
		if len(path) > len(parent) && slices.Equal(path[:len(parent)], parent) {
			return InDomain(path[len(parent)], v1.GroupVersion.Group)
		}
	}
	switch {
	case len(path) > 1 && path[0] == "metadata":
		return path[1] != "labels" && path[1] != "annotations"
	case len(path) > 1 && path[0] == "spec":
		return target == TargetCopy && slices.Contains(immutableSpecFields, path[1])
	}
	return len(path) > 0 && slices.Contains(immutableFields, path[0])
}

// checkImmutable returns an error that names the first immutable field in which two objects differ.
func checkImmutable(target Target, before, after map[string]any) error {
	for _, parent := range slices.Concat([][]string{nil, {"spec"}, {"metadata"}}, markedMaps) {
		for _, key := range keysAt(parent, before, after) {
			path := slices.Concat(parent, []string{key})
			if IsImmutable(target, path) && !reflect.DeepEqual(jsontree.Value(before, path...), jsontree.Value(after, path...)) {
				return fmt.Errorf("an override cannot change %s; leave it out", strings.Join(path, "."))
			}
		}
	}
	return nil
}

func keysAt(path []string, objects ...map[string]any) []string {
	var keys []string
	for _, object := range objects {
		keys = slices.AppendSeq(keys, maps.Keys(jsontree.Map(object, path...)))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
