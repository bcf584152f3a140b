package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Override changes the copy or a dependency in some members. It cannot change a name, namespace, selector, replica
// count, ordinals or Shoal's marks.
type Override struct {
	// clusters names the members to which the override applies.
	// +optional
	Clusters []string `json:"clusters,omitempty"`
	// clusterSelector finds those members by their labels. Give either clusters or clusterSelector.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`
	// target is the dependency to change. Omitted, it is the copy.
	// +optional
	Target *ObjectRef `json:"target,omitempty"`
	// merge is a strategic merge patch, as `kubectl patch` takes. To remove a field use patch, for `kubectl apply` may
	// drop a null. Give one of merge, patch and imageRegistry.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Merge *runtime.RawExtension `json:"merge,omitempty"`
	// patch is a JSON patch (RFC 6902).
	// +optional
	Patch []PatchOperation `json:"patch,omitempty"`
	// imageRegistry replaces the registry of each container's image, or adds one where the image has none.
	// +optional
	ImageRegistry string `json:"imageRegistry,omitempty"`
}

// PatchOperation is one operation of a JSON patch.
type PatchOperation struct {
	// op is add, remove, replace, move, copy or test.
	// +kubebuilder:validation:Enum=add;remove;replace;move;copy;test
	Op string `json:"op"`
	// path is a JSON pointer from the root of the object, such as /spec/template/spec/containers/0/image.
	Path string `json:"path"`
	// from is the source of a move or a copy.
	// +optional
	From string `json:"from,omitempty"`
	// value is the value to add, to put in place or to test for.
	// +optional
	Value *apiextensionsv1.JSON `json:"value,omitempty"`
}

// Dependencies adjusts which other objects are copied along with a workload.
type Dependencies struct {
	// include lists objects to copy besides those that the template names and the Services that select its pods.
	// +optional
	Include []ObjectRef `json:"include,omitempty"`
	// local lists objects that are never copied. A member gets replicas only if it has them.
	// +optional
	Local []ObjectRef `json:"local,omitempty"`
}

// ObjectRef names an object in the workload's namespace.
type ObjectRef struct {
	// apiVersion is the object's API version. The default is v1.
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`
	// kind is the object's kind.
	Kind string `json:"kind"`
	// name is the object's name.
	Name string `json:"name"`
}
