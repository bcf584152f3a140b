package dependency

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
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

// refOf lets the kinds that are granted out of the box go without an apiVersion.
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

// everyClustersOwn is true of what Kubernetes makes in each namespace by itself.
func (r ref) everyClustersOwn() bool {
	return r == ref{accountKind, "default"} || r == ref{configMapKind, "kube-root-ca.crt"}
}

// address names an object within a cluster.
type address struct {
	namespace string
	ref
}

// refFinder is told of each reference that its methods find. The pods start without an optional one.
type refFinder func(r ref, optional bool)

// pod finds all that a pod names in its namespace, some of it more than once.
func (found refFinder) pod(spec *corev1.PodSpec) {
	for _, reference := range podspec.References(spec) {
		found(ref{reference.GroupKind, reference.Name}, reference.Optional)
	}
}
