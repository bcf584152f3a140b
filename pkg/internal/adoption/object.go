package adoption

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/jsontree"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/internal/builtin"
)

// live is an object as a member has it.
type live struct {
	*unstructured.Unstructured
	in *member
}

func (l live) marked() bool { return l.GetLabels()[v1.LabelManaged] == "true" }

func (l live) number(path ...string) int32 {
	n, _, _ := unstructured.NestedInt64(l.Object, path...)
	return int32(n)
}

func (l live) replicas() int32 { return l.number("spec", "replicas") }

func (l live) ordinals() v1.OrdinalRange {
	return v1.OrdinalRange{Start: l.number("spec", "ordinals", "start"), Count: l.replicas()}
}

func (l live) String() string { return fmt.Sprintf("%s %s in %s", l.GetKind(), l.GetName(), l.in.Name) }

func membersOf(objects []live) []string {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.in.Name
	}
	return names
}

// blankWorkload returns the workload that a native object would be the copy of, without a spec.
func blankWorkload(native *unstructured.Unstructured) v1.Workload {
	meta := metav1.ObjectMeta{Namespace: native.GetNamespace(), Name: native.GetName()}
	switch native.GetKind() {
	case builtin.Deployment:
		return &v1.FleetDeployment{ObjectMeta: meta}
	case builtin.ReplicaSet:
		return &v1.FleetReplicaSet{ObjectMeta: meta}
	}
	return &v1.FleetStatefulSet{ObjectMeta: meta}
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
