package render

import (
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Dependency returns what users wrote of an object, with the overrides that target it in the member applied.
func Dependency(source Source, rev Revision, member *v1.MemberCluster) (*unstructured.Unstructured, error) {
	overrides, err := overridesFor(rev, member, func(target *v1.ObjectRef) bool { return isTarget(target, source.written) })
	if err != nil {
		return nil, err
	}
	// Shoal may grant any right in such a member, so only the host's API server can judge whether a user may.
	if len(overrides) > 0 && source.written.GroupVersionKind().Group == rbacv1.GroupName && member.Annotations[v1.AnnotationRolesAllowed] == "true" {
		return nil, overrides[0].wrapError(fmt.Errorf("%s %s takes no override, because that could grant more than its author may; "+
			"change it on the host", source.written.GetKind(), source.written.GetName()))
	}
	var spent budget
	result, err := withOverrides(source.written, overrides, &spent)
	if err != nil {
		// A patch may replace or remove a field that the host filled in, which its author sees there.
		var wholeErr error
		if result, wholeErr = withOverrides(source.whole, overrides, &spent); wholeErr != nil {
			return nil, err
		}
		dropFilledIn(map[string]any(result), source.whole.Object, source.written.Object)
	}
	if spec := jsontree.Map(map[string]any(result), "spec"); spec != nil && isCore(source.written, kinds.Service) {
		dropDependentFields(jsontree.Map(source.written.Object, "spec"), spec)
	}
	return result.Object(), nil
}

func withOverrides(object *unstructured.Unstructured, overrides []numberedOverride, spent *budget) (result Manifest, err error) {
	result = object.DeepCopy().Object
	for _, override := range overrides {
		if result, err = overrideDependency(result, override.Override, spent); err != nil {
			return nil, override.wrapError(fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err))
		}
	}
	return result, nil
}

// dropFilledIn removes from a result the fields that only the whole object has, unless their values have changed.
func dropFilledIn(result, whole, written any) {
	for name, value := range jsontree.Map(result) {
		if before := jsontree.Value(whole, name); jsontree.Value(written, name) == nil && reflect.DeepEqual(value, before) {
			delete(jsontree.Map(result), name)
		} else {
			dropFilledIn(value, before, jsontree.Value(written, name))
		}
	}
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
