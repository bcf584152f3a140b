package render

import (
	"encoding/base64"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Dependency returns a new object: this one after the overrides that target it in the member.
func Dependency(obj *unstructured.Unstructured, rev Revision, member *v1.MemberCluster) (*unstructured.Unstructured, error) {
	overrides, err := overridesFor(rev, member, func(target *v1.ObjectRef) bool { return names(target, obj) })
	if err != nil {
		return nil, err
	}
	result := Manifest(obj.DeepCopy().Object)
	for _, override := range overrides {
		if result, err = overridden(result, override.Override); err != nil {
			return nil, override.blame(fmt.Errorf("%s %s: %w", obj.GetKind(), obj.GetName(), err))
		}
	}
	return result.Object(), nil
}

// names compares groups, not versions, and only where the target gives one.
func names(target *v1.ObjectRef, obj *unstructured.Unstructured) bool {
	if target == nil || target.Kind != obj.GetKind() || target.Name != obj.GetName() {
		return false
	}
	return target.APIVersion == "" ||
		schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).Group == obj.GroupVersionKind().Group
}

func overridden(before Manifest, override v1.Override) (Manifest, error) {
	if override.ImageRegistry != "" {
		return nil, errors.New("imageRegistry changes only the copy; remove target")
	}
	after, typed, err := patched(before, override, TargetDependency)
	if err != nil {
		return nil, err
	}
	if secret, ok := typed.(*corev1.Secret); ok {
		// A server does not store stringData, so an apply could neither own its keys nor take them away.
		delete(after, "stringData")
		for key, text := range secret.StringData {
			after.at("data")[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	for _, key := range []string{"labels", "annotations"} {
		if len(after.at("metadata", key)) == 0 {
			delete(after.at("metadata"), key)
		}
	}
	return after, nil
}
