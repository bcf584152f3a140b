package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// +kubebuilder:validation:XValidation:rule="[has(self.merge), has(self.patch), has(self.imageRegistry)].exists_one(given, given)",message="give exactly one of merge, patch and imageRegistry; use several overrides for more"
// +kubebuilder:validation:XValidation:rule="!has(self.imageRegistry) || !has(self.target)",message="imageRegistry changes only the copy; remove target",fieldPath=".target"
// +kubebuilder:validation:XValidation:rule="has(self.target) || !has(self.patch) || self.patch.all(o, !(o.path in ['/spec', '/spec/selector', '/spec/replicas', '/spec/ordinals']) && !o.path.startsWith('/spec/selector/') && !o.path.startsWith('/spec/ordinals/') && (!has(o.from) || !(o.from in ['/spec', '/spec/selector', '/spec/replicas', '/spec/ordinals']) && !o.from.startsWith('/spec/selector/') && !o.from.startsWith('/spec/ordinals/')))",message="cannot touch the copy's selector, replicas or ordinals, or all of /spec; use placement for counts, and a narrower path",fieldPath=".patch"
// +kubebuilder:validation:XValidation:rule="has(self.clusters) != has(self.clusterSelector)",message="give either clusters or clusterSelector, and not both"

// Override changes the copy or a dependency in some members. It cannot change a name, namespace, selector, replica
// count, ordinals or Shoal's marks.
type Override struct {
	// clusters names the members to which the override applies.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +listType=set
	// +kubebuilder:validation:XValidation:rule="!('*' in self)",message="takes names only; for all members, give clusterSelector: {}"
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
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
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	Patch []PatchOperation `json:"patch,omitempty"`
	// imageRegistry replaces the registry of each container's image, or adds one where the image has none.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*/?$')",message="must be a host with an optional port and path, such as registry.example.com:5000/mirror, without https://"
	ImageRegistry string `json:"imageRegistry,omitempty"`
}

// +kubebuilder:validation:XValidation:rule="(self.op in ['move', 'copy']) == has(self.from)",message="give from with move and copy, and with no other op",fieldPath=".from"

// PatchOperation is one operation of a JSON patch.
type PatchOperation struct {
	// op is add, remove, replace, move, copy or test.
	// +kubebuilder:validation:Enum=add;remove;replace;move;copy;test
	Op string `json:"op"`
	// path is a JSON pointer from the root of the object, such as /spec/template/spec/containers/0/image.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.startsWith('/')",message="must be a JSON pointer to a field, such as /spec/template/spec/containers/0/image"
	// +kubebuilder:validation:XValidation:rule="!(self in ['/apiVersion', '/kind', '/metadata']) && (!self.startsWith('/metadata/') || self.startsWith('/metadata/labels/') && !self.startsWith('/metadata/labels/shoal.dev~1') || self.startsWith('/metadata/annotations/') && !self.startsWith('/metadata/annotations/shoal.dev~1'))",message="cannot touch the name, namespace, kind, apiVersion or shoal.dev/ marks; in metadata, name one label or annotation, as in /metadata/labels/team"
	Path string `json:"path"`
	// from is the source of a move or a copy.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.startsWith('/')",message="must be a JSON pointer to a field, such as /spec/template/spec/containers/0/image"
	// +kubebuilder:validation:XValidation:rule="!(self in ['/apiVersion', '/kind', '/metadata']) && (!self.startsWith('/metadata/') || self.startsWith('/metadata/labels/') && !self.startsWith('/metadata/labels/shoal.dev~1') || self.startsWith('/metadata/annotations/') && !self.startsWith('/metadata/annotations/shoal.dev~1'))",message="cannot touch the name, namespace, kind, apiVersion or shoal.dev/ marks; in metadata, name one label or annotation, as in /metadata/labels/team"
	From string `json:"from,omitempty"`
	// value is the value to add, to put in place or to test for.
	// +optional
	Value *apiextensionsv1.JSON `json:"value,omitempty"`
}

// +kubebuilder:validation:XValidation:rule="!has(self.include) || !has(self.local) || self.local.all(a, !self.include.exists(b, a.name == b.name && a.kind == b.kind))",message="an object is both included and local; remove it from one list",fieldPath=".local"

// Dependencies adjusts which other objects are copied along with a workload.
type Dependencies struct {
	// include lists objects to copy besides those that the template names and the Services that select its pods.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	Include []ObjectRef `json:"include,omitempty"`
	// local lists objects that are never copied. A member gets replicas only if it has them.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	Local []ObjectRef `json:"local,omitempty"`
}

// ObjectRef names an object in the workload's namespace.
type ObjectRef struct {
	// apiVersion is the object's API version. The default is v1.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="self.matches('^([a-z0-9.-]+/)?v[a-z0-9]+$')",message="must be a version or group/version, such as networking.k8s.io/v1"
	APIVersion string `json:"apiVersion,omitempty"`
	// kind is the object's kind.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`
	// name is the object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}
