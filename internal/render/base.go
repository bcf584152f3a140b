package render

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Base is a member's copy of one revision, without the counts and marks that a step adds. It never changes, and may
// share memory with the workload and the revision.
type Base struct {
	object runtime.Object
	// digest changes with the revision, and with anything else in the base.
	digest string
	// registries are the imageRegistry overrides that were applied, in order.
	registries []string
}

// SharesBase is true when no override changes the copy in this member. One Base serves all such members.
func SharesBase(rev Revision, member *v1.MemberCluster) bool {
	overrides, err := overridesFor(rev, member, targetsCopy)
	return err == nil && len(overrides) == 0
}

// NewBase renders a revision of the workload for a member. An error names the override at fault.
func NewBase(w v1.Workload, rev Revision, member *v1.MemberCluster) (*Base, error) {
	overrides, err := overridesFor(rev, member, targetsCopy)
	if err != nil {
		return nil, err
	}
	object, err := withoutTemplate(w)
	if err != nil {
		return nil, err
	}
	// The revision's name stands for the template and the overrides, which spares hashing them on each pass.
	content := []any{rev.Name, document(object)}
	base := &Base{object: object}
	*base.Template() = rev.Template
	for _, override := range overrides {
		if err := base.apply(override.Override, w.WorkloadSpec().Selector); err != nil {
			return nil, override.blame(err)
		}
		content = append(content, override.index)
	}
	base.digest = Digest(content...)
	return base, nil
}

// Template returns the pod template after overrides. The caller must not change it.
func (b *Base) Template() *corev1.PodTemplateSpec {
	switch object := b.object.(type) {
	case *appsv1.Deployment:
		return &object.Spec.Template
	case *appsv1.StatefulSet:
		return &object.Spec.Template
	default:
		return &object.(*appsv1.ReplicaSet).Spec.Template
	}
}

func (b *Base) apply(override v1.Override, selector *metav1.LabelSelector) error {
	if override.ImageRegistry != "" {
		b.object = b.object.DeepCopyObject()
		b.registries = append(b.registries, override.ImageRegistry)
		setRegistry(&b.Template().Spec, override.ImageRegistry)
		return nil
	}
	before, err := runtime.DefaultUnstructuredConverter.ToUnstructured(b.object)
	if err != nil {
		return err
	}
	if _, b.object, err = patched(before, override, copyFields); err != nil {
		return err
	}
	pods, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return fmt.Errorf("spec.selector: %w", err)
	}
	if !pods.Matches(labels.Set(b.Template().Labels)) {
		return errors.New("it makes the template's labels miss spec.selector; keep the labels that the selector names")
	}
	return nil
}

// withoutTemplate returns the native object, less its template and what a step decides.
func withoutTemplate(w v1.Workload) (runtime.Object, error) {
	spec := w.WorkloadSpec()
	meta := metav1.ObjectMeta{
		Name:        w.GetName(),
		Namespace:   w.GetNamespace(),
		Labels:      untracked(w.GetLabels()),
		Annotations: untracked(w.GetAnnotations()),
	}
	switch w := w.(type) {
	case *v1.FleetDeployment:
		return &appsv1.Deployment{TypeMeta: appsKind("Deployment"), ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Selector:                spec.Selector,
			MinReadySeconds:         spec.MinReadySeconds,
			RevisionHistoryLimit:    spec.RevisionHistoryLimit,
			Strategy:                w.Spec.Strategy,
			ProgressDeadlineSeconds: w.Spec.ProgressDeadlineSeconds,
		}}, nil
	case *v1.FleetReplicaSet:
		return &appsv1.ReplicaSet{TypeMeta: appsKind("ReplicaSet"), ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
			Selector:        spec.Selector,
			MinReadySeconds: spec.MinReadySeconds,
		}}, nil
	case *v1.FleetStatefulSet:
		return &appsv1.StatefulSet{TypeMeta: appsKind("StatefulSet"), ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Selector:                             spec.Selector,
			MinReadySeconds:                      spec.MinReadySeconds,
			RevisionHistoryLimit:                 spec.RevisionHistoryLimit,
			ServiceName:                          w.Spec.ServiceName,
			VolumeClaimTemplates:                 w.Spec.VolumeClaimTemplates,
			PodManagementPolicy:                  w.Spec.PodManagementPolicy,
			UpdateStrategy:                       appsv1.StatefulSetUpdateStrategy{Type: w.Spec.UpdateStrategy.Type},
			PersistentVolumeClaimRetentionPolicy: w.Spec.PersistentVolumeClaimRetentionPolicy,
		}}, nil
	default:
		return nil, fmt.Errorf("%T has no native kind", w)
	}
}

func appsKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: kind}
}
