package protocol

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/internal/render"
)

// Applier sends the requests of a conditional apply for one object in a member, under Shoal's field manager.
type Applier[T metav1.Object] interface {
	// Apply is a forced server-side apply.
	Apply(manifest render.Manifest, dryRun bool) (T, error)
	MergePatch(patch map[string]any) (T, error)
	// CreateNamespace creates the object's namespace.
	CreateNamespace() error
}

// ApplyIfUnchanged writes a manifest only over the object that has this UID and resourceVersion. Without the UID an apply would
// bring a deleted object back. If uid is empty, it writes only where there is no object, and creates the namespace
// if that is missing too.
func ApplyIfUnchanged[T metav1.Object](to Applier[T], manifest render.Manifest, uid types.UID, resourceVersion string) (T, error) {
	if uid == "" {
		resourceVersion = absent
	}
	manifest.Require(uid, resourceVersion)
	written, err := to.Apply(manifest, false)
	if uid != "" || !apierrors.IsNotFound(err) {
		return written, err
	}
	if err := to.CreateNamespace(); err != nil {
		return written, err
	}
	return to.Apply(manifest, false)
}

// ApplyAndAdopt is ApplyIfUnchanged for an object that is not Shoal's yet. It first makes Shoal the only owner of the manifest's fields.
// The marks come last, so an adoption that is interrupted starts again. If check is not nil, it sees the result of a
// dry run, and its error stops the adoption before anything is written.
func ApplyAndAdopt[T metav1.Object](to Applier[T], manifest render.Manifest, uid types.UID, resourceVersion string, check func(T) error) (T, error) {
	var none T
	manifest.Require(uid, resourceVersion)
	adopted, err := to.Apply(manifest, true)
	if err == nil && check != nil {
		err = check(adopted)
	}
	if err != nil {
		return none, err
	}
	managers, err := render.SoleOwner(adopted.GetManagedFields())
	if err != nil {
		return none, Refusal{Err: err}
	}
	released, err := to.MergePatch(map[string]any{"metadata": map[string]any{"resourceVersion": resourceVersion, "managedFields": managers}})
	if err != nil {
		return none, err
	}
	return ApplyIfUnchanged(to, manifest, uid, released.GetResourceVersion())
}
