package updater

import (
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/ownership"
	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// attempt acts on the object at one version, and returns what has become of it, which is nil if it is gone.
func (r *request) attempt(resourceVersion string) (*protocol.Object, error) {
	switch r.Operation {
	case protocol.Create:
		return r.summarize(protocol.ApplyIfUnchanged(r, r.Renderer.Manifest(r.Write), "", resourceVersion))
	case protocol.Update:
		return r.summarize(r.update(resourceVersion))
	case protocol.Adopt:
		return r.summarize(r.adopt(resourceVersion))
	case protocol.Scale:
		return r.summarize(r.scale(resourceVersion))
	case protocol.Orphan:
		return r.summarize(r.orphan(resourceVersion))
	case protocol.Delete:
		return nil, r.delete(resourceVersion)
	case protocol.DeletePod:
		return r.From, r.deletePod()
	}
	return nil, protocol.Refusal{Err: fmt.Errorf("unknown operation %d", r.Operation)}
}

// update changes only the count if the member refuses the rest, so that a repair that fails does not block scaling. It
// does not do that for a new revision, because the plan counts on that revision's pods.
func (r *request) update(resourceVersion string) (kinds.Native, error) {
	r.patchedVersion = resourceVersion
	written, err := protocol.ApplyAndRepair(r, r.Renderer.Manifest(r.Write), r.From.UID, resourceVersion)
	from, step := r.From, r.Step
	scales := step.Replicas != from.Replicas || step.FirstOrdinal != from.FirstOrdinal
	if !refused(err) || r.Placeholders || !scales || step.Revision != from.Revision || step.Partition != from.Partition {
		return written, err
	}
	if scaled, err := r.scale(r.patchedVersion); !refused(err) {
		return scaled, err
	}
	return written, err
}

func refused(err error) bool {
	return err != nil && protocol.OutcomeOf(err) == protocol.Rejected && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err)
}

func (r *request) scale(resourceVersion string) (kinds.Native, error) {
	spec := map[string]any{"replicas": r.Step.Replicas}
	if r.kind().HasOrdinals {
		spec["ordinals"] = map[string]any{"start": r.Step.FirstOrdinal}
		if r.Step.KeepClaims {
			spec["persistentVolumeClaimRetentionPolicy"] = map[string]any{"whenScaled": "Retain", "whenDeleted": "Retain"}
		}
	}
	return r.MergePatch(map[string]any{"spec": spec, "metadata": map[string]any{
		"resourceVersion": resourceVersion,
		"annotations": map[string]any{
			v1.AnnotationHostUID:        r.Workload.GetUID(),
			v1.AnnotationHostGeneration: strconv.FormatInt(r.HostGeneration, 10),
			v1.AnnotationSerial:         strconv.FormatInt(r.Step.Serial, 10),
			v1.AnnotationIntent:         nil,
		},
	}})
}

func (r *request) orphan(resourceVersion string) (kinds.Native, error) {
	if err := r.updater.OrphanDependencies(r.ctx, r.member, r.key.Namespace, r.key); err != nil {
		return nil, err
	}
	annotations := map[string]any{}
	for _, key := range ownership.CopyAnnotations {
		annotations[key] = nil
	}
	return r.MergePatch(map[string]any{"metadata": map[string]any{
		"resourceVersion": resourceVersion, "labels": map[string]any{v1.LabelManaged: nil}, "annotations": annotations,
	}})
}

func (r *request) delete(resourceVersion string) error {
	options := &metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &r.From.UID, ResourceVersion: &resourceVersion},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if r.KeepDependents {
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	}
	return r.do(r.apps().Delete().Body(options)).Error()
}

// deletePod deletes a StatefulSet's stuck pod, unless that has since been replaced or become Ready.
func (r *request) deletePod() error {
	stuck, pods := r.Step.DeletePod, r.member.Connection.Kube.CoreV1().Pods(r.key.Namespace)
	pod, err := pods.Get(r.ctx, fmt.Sprintf("%s-%d", r.key.Name, stuck.Ordinal), metav1.GetOptions{})
	if err != nil {
		return err
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.UID != r.From.UID || pod.Labels[appsv1.StatefulSetRevisionLabel] != stuck.Revision ||
		podspec.IsReady(pod) && !stuck.Ready {
		return nil
	}
	return pods.Delete(r.ctx, pod.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}})
}
