package adopt

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// memberObject is an object as a member has it.
type memberObject struct {
	*unstructured.Unstructured
	member *member
}

func (o memberObject) isManaged() bool { return o.GetLabels()[v1.LabelManaged] == "true" }

func (o memberObject) number(path ...string) int32 {
	n, _, _ := unstructured.NestedInt64(o.Object, path...)
	return int32(n)
}

func (o memberObject) replicas() int32 { return o.number("spec", "replicas") }

func (o memberObject) hasOrdinals() bool { return kinds.OfNative(o.GetKind()).HasOrdinals }

func (o memberObject) ordinals() v1.OrdinalRange {
	return v1.OrdinalRange{Start: o.number("spec", "ordinals", "start"), Count: o.replicas()}
}

func (o memberObject) String() string {
	return fmt.Sprintf("%s %s in %s", o.GetKind(), o.GetName(), o.member.Name)
}

func membersOf(objects []memberObject) []string {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.member.Name
	}
	return names
}
