package importer

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// metadataKey matches the path of one label or annotation.
var metadataKey = regexp.MustCompile(`^/metadata/(labels|annotations)/`)

// jsonValue is any JSON value, with whole numbers kept whole.
type jsonValue struct{ value any }

func (v *jsonValue) UnmarshalJSON(data []byte) error { return utiljson.Unmarshal(data, &v.value) }

// patchBuilder makes the JSON patch for some members. It simulates the patch on a copy of the object, because the old
// controllers were more lenient than RFC 6902, and because some of Karmada's changes depend on what is there.
type patchBuilder struct {
	o          *object
	where      memberSet
	state      any
	operations []v1.PatchOperation
}

func newPatchBuilder(o *object, where memberSet) *patchBuilder {
	state := runtime.DeepCopyJSON(o.Object)
	dropKeys(state, "annotations", func(key string) bool { return inDomain(key, v1.GroupVersion.Group) })
	// In a member both exist, because they hold Shoal's marks.
	jsontree.EnsureMap(state, "metadata", "labels")
	jsontree.EnsureMap(state, "metadata", "annotations")
	return &patchBuilder{o: o, where: where, state: state}
}

func (e *patchBuilder) get(path string) (any, bool) { return jsontree.Lookup(e.state, path) }

// change adds an operation that the user wrote, or what Shoal can do in its place.
func (e *patchBuilder) change(at location, op, path string, value any) {
	old, exists := e.get(path)
	switch {
	case !isOperation(op):
		at.fail("the operation must be add, remove or replace, not %q", op)
	case !strings.HasPrefix(path, "/"):
		at.fail("the path must start with /, as in /spec/replicas")
	case op != jsontree.Remove && value == nil:
		// An API server would drop the null, and leave an operation without a value.
		if exists {
			e.change(at, jsontree.Remove, path, nil)
		}
	case path == "/metadata" || path == "/metadata/labels" || path == "/metadata/annotations" || path == "/spec" && e.o.workload != nil:
		e.changeFields(at, path, jsontree.Map(old), jsontree.Map(value))
	case path == "/spec/replicas" && e.o.workload != nil && op != jsontree.Remove:
		e.setCount(at, value)
	case e.isImmutable(path):
		at.warn("left out, because an override cannot change %s", path)
	case metadataKey.MatchString(path) && exists && strings.Contains(path, "~1"):
		// A copy lacks the keys by which Helm and the like track objects, so the patch must not count on this one.
		if op == jsontree.Remove {
			e.apply(at, jsontree.Add, path, "")
			e.apply(at, jsontree.Remove, path, nil)
		} else {
			e.apply(at, jsontree.Add, path, value)
		}
	default:
		e.apply(at, op, path, value)
	}
}

func isOperation(op string) bool {
	return op == jsontree.Add || op == jsontree.Remove || op == jsontree.Replace
}

func (e *patchBuilder) isImmutable(pointer string) bool {
	if e.o.workload != nil {
		return render.IsImmutable(render.TargetCopy, jsontree.Split(pointer))
	}
	return render.IsImmutable(render.TargetDependency, jsontree.Split(pointer))
}

// changeFields replaces an object field by field, because some of its fields are immutable.
func (e *patchBuilder) changeFields(at location, path string, old, wanted map[string]any) {
	for _, key := range sortedSet(slices.Concat(sortedKeys(old), sortedKeys(wanted))) {
		if !reflect.DeepEqual(old[key], wanted[key]) {
			e.change(at, jsontree.Add, path+"/"+jsontree.Escape(key), wanted[key])
		}
	}
}

func (e *patchBuilder) setCount(at location, value any) {
	count, whole := value.(int64)
	switch {
	case !whole:
		at.fail("the value for /spec/replicas must be a whole number")
	case !e.where.isExact():
		at.warn("left out, because a replica count can be converted only for members that are named; use spec.placement.clusters")
	default:
		for _, name := range e.where.names {
			e.o.workload.counts[name] = checkedCount(at, count)
		}
	}
}

func (e *patchBuilder) apply(at location, op, path string, value any) {
	parent, _ := e.get(path[:strings.LastIndex(path, "/")])
	if _, exists := e.get(path); !exists && op == jsontree.Replace && jsontree.Map(parent) != nil {
		op = jsontree.Add
	}
	if !e.simulate(op, path, value) {
		at.warn("%s has no %s, so this cannot be applied, and Shoal will not write to %s; correct the path", e.o.title(), path, e.where)
	}
	operation := v1.PatchOperation{Op: op, Path: path}
	if op != jsontree.Remove {
		raw, err := json.Marshal(value)
		if err != nil {
			at.fail("%v", err)
		}
		operation.Value = &apiextensionsv1.JSON{Raw: raw}
	}
	e.operations = append(e.operations, operation)
}

// simulate applies an operation to the state, if it can.
func (e *patchBuilder) simulate(op, path string, value any) (ok bool) {
	e.state, ok = jsontree.Apply(e.state, op, path, runtime.DeepCopyJSONValue(value))
	return ok
}

// addPatch adds as many overrides as these operations need.
func (o *object) addPatch(at location, where memberSet, operations []v1.PatchOperation) {
	for part := range slices.Chunk(operations, kinds.MaxItems) {
		o.addOverride(at, where, v1.Override{Patch: part})
	}
}

func (o *object) addOverride(at location, where memberSet, override v1.Override) {
	if !where.isExact() {
		override.ClusterSelector = where.asSelector(at)
		o.overrides = append(o.overrides, override)
		return
	}
	// Members that follow each other with the same change share one override.
	if last := len(o.overrides) - 1; last >= 0 {
		previous := &o.overrides[last]
		override.Clusters = previous.Clusters
		joined := sortedSet(slices.Concat(previous.Clusters, where.names))
		if reflect.DeepEqual(*previous, override) && len(joined) == len(previous.Clusters)+len(where.names) {
			previous.Clusters = joined
			return
		}
	}
	override.Clusters = where.names
	o.overrides = append(o.overrides, override)
}
