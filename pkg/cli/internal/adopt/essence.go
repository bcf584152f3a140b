package adopt

import (
	"encoding/json"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

// blankWorkload returns the workload that a native object would be the copy of, without a spec.
func blankWorkload(native *unstructured.Unstructured) v1.Workload {
	w := status.New("Fleet" + native.GetKind())
	w.SetNamespace(native.GetNamespace())
	w.SetName(native.GetName())
	return w
}

// workloadOf takes a native object's labels, annotations and spec.
func workloadOf(native fields) (v1.Workload, error) {
	object := &unstructured.Unstructured{Object: native}
	w := blankWorkload(object)
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields{"spec": native["spec"], "metadata": fields{
		"namespace": object.GetNamespace(), "name": object.GetName(),
		"labels": jsontree.Map(native, "metadata")["labels"], "annotations": jsontree.Map(native, "metadata")["annotations"],
	}}, w)
	return w, err
}

// essence is what a workload must say to be rendered as this native object: none of its counts, defaults or marks.
func essence(native *unstructured.Unstructured) (fields, error) {
	w, err := workloadOf(native.Object)
	if err != nil {
		return nil, err
	}
	return rendered(w, &v1.MemberCluster{})
}

// rendered is the essence of a workload's copy in a member.
func rendered(w v1.Workload, in *v1.MemberCluster) (fields, error) {
	base, err := render.NewBase(w, render.RevisionOf(w), in)
	if err != nil {
		return nil, err
	}
	object := base.Object()
	spec := jsontree.Map(object.Object, "spec")
	delete(spec, "replicas")
	delete(spec, "ordinals")
	delete(jsontree.Map(spec, "updateStrategy"), "rollingUpdate")
	dropDefaults(object.Object)
	return withoutMarks(object.Object), nil
}

// portable is what Shoal would copy of a dependency, were that on the host.
func portable(dependency *unstructured.Unstructured) (fields, error) {
	return renderedDependency(&v1.FleetDeployment{}, &v1.MemberCluster{}, dependency)
}

func renderedDependency(w v1.Workload, in *v1.MemberCluster, source *unstructured.Unstructured) (fields, error) {
	object, err := render.Dependency(render.Portable(source), render.RevisionOf(w), in)
	if err != nil {
		return nil, err
	}
	return withoutMarks(object.Object), nil
}

// withoutMarks removes the keys of fleet controllers, Shoal among them. It leaves both maps in place, for an override
// can name only single labels and annotations.
func withoutMarks(object fields) fields {
	metadata := jsontree.Map(object, "metadata")
	for _, name := range []string{"labels", "annotations"} {
		kept := fields{}
		maps.Copy(kept, jsontree.Map(metadata, name))
		maps.DeleteFunc(kept, func(key string, _ any) bool {
			domain, _, qualified := strings.Cut("."+key, "/")
			for _, marks := range []string{v1.GroupVersion.Group, "kubefed.io", "karmada.io", "deployment.kubernetes.io"} {
				if qualified && strings.HasSuffix(domain, "."+marks) {
					return true
				}
			}
			return false
		})
		metadata[name] = kept
	}
	return object
}

// commonest returns the document that most of the objects have, or else that with the most replicas.
func commonest(objects []live, documents []fields) fields {
	type votes struct{ members, replicas int32 }
	tally, keys := map[string]votes{}, make([]string, len(documents))
	for i, document := range documents {
		keys[i] = string(encode(document))
		tally[keys[i]] = votes{tally[keys[i]].members + 1, tally[keys[i]].replicas + objects[i].replicas()}
	}
	best := 0
	for i, key := range keys {
		if a, b := tally[key], tally[keys[best]]; a.members > b.members || a.members == b.members && a.replicas > b.replicas {
			best = i
		}
	}
	return documents[best]
}

// fields is an object as JSON values.
type fields = map[string]any

func encode(value any) []byte {
	data, _ := json.Marshal(value) // JSON values always encode.
	return data
}
