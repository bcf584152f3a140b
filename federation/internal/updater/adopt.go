package updater

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"shoal.dev/shoal/federation/internal/member"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
)

// Adopt is Apply for an object that is not Shoal's yet. It refuses to restart a pod.
type Adopt struct{ Manifest func() render.Manifest }

func (a Adopt) attempt(ctx context.Context, w *Write, version string) (*protocol.Object, error) {
	manifest := a.Manifest()
	live, err := w.read(ctx)
	if err != nil {
		return nil, err
	}
	if owner := metav1.GetControllerOfNoCopy(live); owner != nil {
		return nil, protocol.Refusal{Err: fmt.Errorf("it is controlled by %s %s, which must release it first", owner.Kind, owner.Name)}
	}
	adopted, err := w.apply(ctx, manifest, version, true)
	if err != nil {
		return nil, err
	}
	if paths := differences(templateOf(live), templateOf(adopted)); len(paths) > 0 {
		return nil, protocol.Refusal{Err: fmt.Errorf("adopting it would restart its pods, as the template differs in %s; "+
			"make the templates equal, or let shoal adopt write the overrides", strings.Join(paths, ", "))}
	}

	managers, err := render.SoleOwner(adopted.GetManagedFields())
	if err != nil {
		return nil, protocol.Refusal{Err: err}
	}
	released, err := w.merge(ctx, map[string]any{"metadata": map[string]any{"resourceVersion": version, "managedFields": managers}})
	if err != nil {
		return nil, err
	}
	return digest(w.apply(ctx, manifest, released.GetResourceVersion(), false))
}

func templateOf(native member.Native) *corev1.PodTemplateSpec {
	switch n := native.(type) {
	case *appsv1.Deployment:
		return &n.Spec.Template
	case *appsv1.ReplicaSet:
		return &n.Spec.Template
	}
	return &native.(*appsv1.StatefulSet).Spec.Template
}

// differences lists the paths at which two templates differ, without their values, which may be secret.
func differences(a, b *corev1.PodTemplateSpec) (paths []string) {
	var walk func(path string, a, b any)
	walk = func(path string, a, b any) {
		mapA, isMapA := a.(map[string]any)
		mapB, isMapB := b.(map[string]any)
		listA, _ := a.([]any)
		listB, _ := b.([]any)
		switch {
		case isMapA && isMapB:
			for key := range mapA {
				walk(path+"."+key, mapA[key], mapB[key])
			}
			for key := range mapB {
				if _, both := mapA[key]; !both {
					paths = append(paths, path+"."+key)
				}
			}
		case len(listA) > 0 && len(listA) == len(listB):
			for i := range listA {
				walk(fmt.Sprintf("%s[%d]", path, i), listA[i], listB[i])
			}
		case !value.Equals(value.NewValueInterface(a), value.NewValueInterface(b)):
			paths = append(paths, path)
		}
	}
	// A pod template always converts.
	fieldsA, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(a)
	fieldsB, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(b)
	walk("spec.template", fieldsA, fieldsB)
	slices.Sort(paths)
	return paths
}
