package adopt

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// overridesBetween returns what turns one document into the other. A merge is preferred: it names items rather than
// counting them, and so still applies after edits of the template.
func overridesBetween(base, want fields) (overrides []v1.Override) {
	steps := jsontree.Differences(base, want)
	if len(steps) == 0 {
		return nil
	}
	if merge := plainMerge(base, want); merge != nil {
		return []v1.Override{{Merge: &runtime.RawExtension{Raw: merge}}}
	}
	for chunk := range slices.Chunk(steps, kinds.MaxItems) {
		var override v1.Override
		for _, step := range chunk {
			override.Patch = append(override.Patch, patchOperation(step))
		}
		overrides = append(overrides, override)
	}
	return overrides
}

// plainMerge returns nil where a merge would need directives or nulls, or would leave a list in another order.
func plainMerge(base, want fields) []byte {
	typed, err := scheme.Scheme.New((&unstructured.Unstructured{Object: base}).GroupVersionKind())
	if err != nil {
		return nil
	}
	data, err := strategicpatch.CreateTwoWayMergePatch(encode(base), encode(want), typed)
	var merge fields
	if err != nil || utiljson.Unmarshal(data, &merge) != nil {
		return nil
	}
	removes := false
	jsontree.Walk(merge, func(_ string, object fields) {
		for key, value := range object {
			removes = removes || value == nil
			if strings.HasPrefix(key, "$") {
				delete(object, key)
			}
		}
	})
	if removes {
		return nil
	}
	if result, err := strategicpatch.StrategicMergePatch(encode(base), encode(merge), typed); err != nil || !bytes.Equal(result, encode(want)) {
		return nil
	}
	return encode(merge)
}

// copyOverrides returns the overrides that turn a workload's copy into the wanted one. The workload must have none yet.
func copyOverrides(w v1.Workload, cluster *v1.MemberCluster, want fields) ([]v1.Override, error) {
	base, err := renderNormalized(w, cluster)
	if err != nil {
		return nil, err
	}
	// An imageRegistry override is preferred to a fixed image, because a new tag in the template still reaches the member.
	if wanted := images(want); !slices.Equal(images(base), wanted) {
		for registry := wanted[0]; strings.Contains(registry, "/"); {
			registry = registry[:strings.LastIndex(registry, "/")]
			mirrored := w.DeepCopyObject().(v1.Workload)
			mirrored.WorkloadSpec().Overrides = []v1.Override{{Clusters: []string{cluster.Name}, ImageRegistry: registry}}
			if moved, err := renderNormalized(mirrored, cluster); err == nil && slices.Equal(images(moved), wanted) {
				return append([]v1.Override{{ImageRegistry: registry}}, overridesBetween(moved, want)...), nil
			}
		}
	}
	return overridesBetween(base, want), nil
}

func images(native fields) (all []string) {
	for _, list := range []string{"containers", "initContainers"} {
		for _, container := range jsontree.List(native, "spec", "template", "spec", list) {
			all = append(all, jsontree.String(container, "image"))
		}
	}
	return all
}

// overrideSet gives members that need the same overrides one entry together.
type overrideSet []overrideGroup

type overrideGroup struct {
	members   []string
	overrides []v1.Override
}

func (s *overrideSet) add(member string, overrides []v1.Override) {
	if i := slices.IndexFunc(*s, func(g overrideGroup) bool { return reflect.DeepEqual(g.overrides, overrides) }); i >= 0 {
		(*s)[i].members = append((*s)[i].members, member)
	} else if len(overrides) > 0 {
		*s = append(*s, overrideGroup{[]string{member}, overrides})
	}
}

// replace puts the set in place of the spec's overrides of the same target.
func (s overrideSet) replace(spec *v1.WorkloadSpec, target *v1.ObjectRef) {
	spec.Overrides = slices.DeleteFunc(spec.Overrides, func(o v1.Override) bool {
		return o.Target == target || o.Target != nil && target != nil && sameObject(*o.Target, *target)
	})
	for _, group := range s {
		for _, override := range group.overrides {
			override.Clusters, override.Target = group.members, target
			spec.Overrides = append(spec.Overrides, override)
		}
	}
}

func sameObject(a, b v1.ObjectRef) bool { return a.Kind == b.Kind && a.Name == b.Name }
