package render

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Base is a member's copy of one revision, without the counts and marks that a step adds. It never changes, and may
// share memory with the workload and the revision.
type Base struct {
	kind   *kinds.Kind
	object kinds.Native
	// digest changes with the revision, and with anything else in the base.
	digest string
	// registries are the imageRegistry overrides that were applied, in order.
	registries []string
}

// NewBase renders a revision of the workload for a member. An error names the override at fault.
func NewBase(w v1.Workload, rev Revision, member *v1.MemberCluster) (*Base, error) {
	overrides, err := overridesFor(rev, member, targetsCopy)
	if err != nil {
		return nil, err
	}
	kind := kinds.Of(w)
	object := kind.ToNative(w)
	object.SetName(w.GetName())
	object.SetNamespace(w.GetNamespace())
	object.SetLabels(copyLabels(w))
	object.SetAnnotations(withoutTrackingKeys(w.GetAnnotations()))
	// The revision's name stands for the template and the overrides, so they need not be hashed on each reconcile.
	content := []any{rev.Name, setFields(object)}
	base := &Base{kind: kind, object: object}
	*base.Template() = rev.Template
	var spent budget
	for _, override := range overrides {
		if err := base.apply(override.Override, w.WorkloadSpec().Selector, &spent); err != nil {
			return nil, override.wrapError(err)
		}
		content = append(content, override.index)
	}
	if at := rev.Template.Annotations[v1.AnnotationRestartedAt]; at != "" && base.Template().Annotations[v1.AnnotationRestartedAt] != at {
		// An override has replaced the annotations, and the restart would not reach this member.
		metav1.SetMetaDataAnnotation(&base.Template().ObjectMeta, v1.AnnotationRestartedAt, at)
	}
	base.digest = Digest(content...)
	return base, nil
}

// Template returns the pod template after overrides. The caller must not change it.
func (b *Base) Template() *corev1.PodTemplateSpec { return b.kind.Template(b.object) }

func (b *Base) apply(override v1.Override, selector *metav1.LabelSelector, spent *budget) error {
	if override.ImageRegistry != "" {
		if err := spent.spend(b.Template().Size() / bytesPerUnit); err != nil {
			return err
		}
		b.object = b.object.DeepCopyObject().(kinds.Native)
		b.registries = append(b.registries, override.ImageRegistry)
		setRegistry(&b.Template().Spec, override.ImageRegistry)
		return nil
	}
	before, err := runtime.DefaultUnstructuredConverter.ToUnstructured(b.object)
	if err != nil {
		return err
	}
	_, after, err := applyPatch(before, override, TargetCopy, spent)
	if err != nil {
		return err
	}
	b.object = after.(kinds.Native) // An override cannot change the kind.
	pods, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return fmt.Errorf("spec.selector: %w", err)
	}
	if !pods.Matches(labels.Set(b.Template().Labels)) {
		return errors.New("it makes the template's labels miss spec.selector; keep the labels that the selector names")
	}
	return nil
}
