package render

import (
	"encoding/base64"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Dependency returns a copy of the object, with the overrides that target it in the member applied.
func Dependency(obj *unstructured.Unstructured, rev Revision, member *v1.MemberCluster) (*unstructured.Unstructured, error) {
	overrides, err := overridesFor(rev, member, func(target *v1.ObjectRef) bool { return isTarget(target, obj) })
	if err != nil {
		return nil, err
	}
	result := Manifest(obj.DeepCopy().Object)
	var spent budget
	for _, override := range overrides {
		if result, err = overrideDependency(result, override.Override, &spent); err != nil {
			return nil, override.wrapError(fmt.Errorf("%s %s: %w", obj.GetKind(), obj.GetName(), err))
		}
	}
	return result.Object(), nil
}

// isTarget reports whether an override's target is the object. It compares API groups only if the target gives one, and
// never compares versions.
func isTarget(target *v1.ObjectRef, obj *unstructured.Unstructured) bool {
	if target == nil || target.Kind != obj.GetKind() || target.Name != obj.GetName() {
		return false
	}
	return target.APIVersion == "" ||
		schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).Group == obj.GroupVersionKind().Group
}

func overrideDependency(before Manifest, override v1.Override, spent *budget) (Manifest, error) {
	if override.ImageRegistry != "" {
		return nil, errors.New("imageRegistry changes only the copy; remove target")
	}
	after, typed, err := applyPatch(before, override, TargetDependency, spent)
	if err != nil {
		return nil, err
	}
	if secret, ok := typed.(*corev1.Secret); ok {
		// A server does not store stringData, so an apply could neither own its keys nor take them away.
		delete(after, "stringData")
		for key, text := range secret.StringData {
			jsontree.EnsureMap(after, "data")[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	for _, key := range []string{"labels", "annotations"} {
		if len(jsontree.EnsureMap(after, "metadata", key)) == 0 {
			delete(jsontree.EnsureMap(after, "metadata"), key)
		}
	}
	return after, nil
}
