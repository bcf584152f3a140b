package dependency

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/internal/podspec"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// ref names an object within a namespace.
type ref struct {
	kind schema.GroupKind
	name string
}

func (r ref) String() string { return r.kind.Kind + " " + r.name }

func (r ref) compare(other ref) int {
	return cmp.Or(cmp.Compare(r.kind.Kind, other.kind.Kind), cmp.Compare(r.name, other.name), cmp.Compare(r.kind.Group, other.kind.Group))
}

// refOf needs no apiVersion for a built-in kind.
func refOf(object v1.ObjectRef) ref {
	if object.APIVersion == "" {
		for kind := range builtIn {
			if kind.Kind == object.Kind {
				return ref{kind, object.Name}
			}
		}
	}
	return ref{schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupKind(), object.Name}
}

// createdByKubernetes is true of the objects that Kubernetes creates in every namespace.
func (r ref) createdByKubernetes() bool {
	return podspec.CreatedByKubernetes(r.kind, r.name)
}

// objectKey names an object within a cluster.
type objectKey struct {
	namespace string
	ref
}
