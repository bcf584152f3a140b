package adopt

import (
	"encoding/json"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// emptyWorkload returns the workload that a native object would be the copy of, without a spec.
func emptyWorkload(native *unstructured.Unstructured) v1.Workload {
	w := kinds.OfNative(native.GetKind()).New()
	w.SetNamespace(native.GetNamespace())
	w.SetName(native.GetName())
	return w
}

// workloadOf takes a native object's labels, annotations and spec.
func workloadOf(native fields) (v1.Workload, error) {
	object := &unstructured.Unstructured{Object: native}
	w := emptyWorkload(object)
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields{"spec": native["spec"], "metadata": fields{
		"namespace": object.GetNamespace(), "name": object.GetName(),
		"labels": jsontree.Map(native, "metadata")["labels"], "annotations": jsontree.Map(native, "metadata")["annotations"],
	}}, w)
	return w, err
}

// normalize returns a native object without its counts, defaults and marks, so that two objects can be compared.
func normalize(native *unstructured.Unstructured) (fields, error) {
	w, err := workloadOf(native.Object)
	if err != nil {
		return nil, err
	}
	return renderNormalized(w, &v1.MemberCluster{})
}

// renderNormalized renders a workload's copy for a member, in the same normalized form.
func renderNormalized(w v1.Workload, cluster *v1.MemberCluster) (fields, error) {
	base, err := render.NewBase(w, render.RevisionOf(w), cluster)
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

// portable returns what Shoal would copy of a dependency if it were on the host.
func portable(dependency *unstructured.Unstructured) (fields, error) {
	return renderedDependency(&v1.FleetDeployment{}, &v1.MemberCluster{}, dependency)
}

func renderedDependency(w v1.Workload, cluster *v1.MemberCluster, source *unstructured.Unstructured) (fields, error) {
	object, err := render.Dependency(render.SourceOf(source), render.RevisionOf(w), cluster)
	if err != nil {
		return nil, err
	}
	return withoutMarks(object.Object), nil
}

// withoutMarks removes the keys of fleet controllers, Shoal among them. It leaves both maps in place, because an override
// can name only single labels and annotations.
func withoutMarks(object fields) fields {
	metadata := jsontree.Map(object, "metadata")
	for _, name := range []string{"labels", "annotations"} {
		kept := fields{}
		maps.Copy(kept, jsontree.Map(metadata, name))
		maps.DeleteFunc(kept, func(key string, _ any) bool {
			return render.InDomain(key, v1.GroupVersion.Group, "kubefed.io", "karmada.io", "deployment.kubernetes.io")
		})
		metadata[name] = kept
	}
	return object
}

// mostCommon returns the document that most of the objects have, or in a tie the one with the most replicas.
func mostCommon(objects []memberObject, documents []fields) fields {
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
