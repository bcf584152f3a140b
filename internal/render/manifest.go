package render

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// IntentSuffix ends the intent of placeholders and dependencies, unless the first release wrote them. That release gave
// placeholders a fixed user, and copied what the host had filled in. Its objects stay as they are while they work.
const IntentSuffix = ".2"

// Manifest is the body of a server-side apply: JSON values, with only the fields that Shoal is to own.
type Manifest map[string]any

// Object returns a view of the manifest, through which it can also be changed.
func (m Manifest) Object() *unstructured.Unstructured { return &unstructured.Unstructured{Object: m} }

// Require makes the apply fail unless the object has this UID and this resourceVersion. An empty one is not checked.
func (m Manifest) Require(uid types.UID, resourceVersion string) {
	m.Object().SetUID(uid)
	m.Object().SetResourceVersion(resourceVersion)
}

// Intent returns the digest that the manifest carries in its annotation.
func (m Manifest) Intent() string { return m.Object().GetAnnotations()[v1.AnnotationIntent] }

// JSON encodes the manifest.
func (m Manifest) JSON() ([]byte, error) { return json.Marshal(m) }
