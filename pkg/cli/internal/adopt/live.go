package adopt

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "shoal.dev/shoal/pkg/apis/v1"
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
