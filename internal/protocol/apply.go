package protocol

import (
	"cmp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/internal/render"
)

// Applier sends the requests of a conditional apply for one object in a member, under Shoal's field manager.
type Applier[T metav1.Object] interface {
	// Apply is a forced server-side apply.
	Apply(manifest render.Manifest, dryRun bool) (T, error)
	MergePatch(patch map[string]any) (T, error)
	Get() (T, error)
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

// ApplyAndRepair is ApplyIfUnchanged for an object of Shoal's. If the member finds the result invalid, it also removes
// what others have put in the way. If that does not help, the manifest is at fault, and the object stays as it was.
func ApplyAndRepair[T metav1.Object](to Applier[T], manifest render.Manifest, uid types.UID, resourceVersion string) (T, error) {
	written, refusal := ApplyIfUnchanged(to, manifest, uid, resourceVersion)
	if uid == "" || !apierrors.IsInvalid(refusal) {
		return written, refusal
	}
	live, err := to.Get()
	if err != nil {
		return written, refusal
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
	if err != nil {
		return written, refusal
	}
	takeovers, err := render.Takeovers(&unstructured.Unstructured{Object: fields}, manifest)
	if err != nil || len(takeovers) == 0 {
		return written, refusal
	}
	for _, managers := range takeovers {
		if resourceVersion, err = setManagers(to, resourceVersion, managers); err != nil {
			return written, err
		}
		if written, err = ApplyIfUnchanged(to, manifest, uid, resourceVersion); !apierrors.IsInvalid(err) {
			return written, err
		}
	}
	_, err = setManagers(to, resourceVersion, live.GetManagedFields())
	return written, cmp.Or(err, refusal)
}

// setManagers replaces the managed fields of the object at one version, and returns its next version.
func setManagers[T metav1.Object](to Applier[T], resourceVersion string, managers []metav1.ManagedFieldsEntry) (string, error) {
	patched, err := to.MergePatch(map[string]any{"metadata": map[string]any{"resourceVersion": resourceVersion, "managedFields": managers}})
	if err != nil {
		return "", err
	}
	return patched.GetResourceVersion(), nil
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
	if resourceVersion, err = setManagers(to, resourceVersion, managers); err != nil {
		return none, err
	}
	return ApplyIfUnchanged(to, manifest, uid, resourceVersion)
}
