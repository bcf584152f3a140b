package updater

import (
	"context"
	"encoding/json"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// Apply creates or updates the object by server-side apply.
type Apply struct {
	// Manifest is called by the worker, so that a write that is withdrawn costs nothing.
	Manifest func() render.Manifest
	// NamespaceLabels gives the labels for a namespace that has to be created first.
	NamespaceLabels func(ctx context.Context, name string) (map[string]string, error)
}

func (a Apply) attempt(ctx context.Context, w *Write, version string) (*protocol.Object, error) {
	var uid types.UID
	if w.From != nil {
		uid = w.From.UID
	}
	return w.digest(protocol.ApplyIfUnchanged(applier{ctx, w, a.NamespaceLabels}, a.Manifest(), uid, version))
}

// applier is the protocol.Applier for a write's object.
type applier struct {
	ctx             context.Context
	write           *Write
	namespaceLabels func(ctx context.Context, name string) (map[string]string, error)
}

func (a applier) Apply(manifest render.Manifest, dryRun bool) (kinds.Native, error) {
	body, err := manifest.JSON()
	if err != nil {
		return nil, protocol.Refusal{Err: err}
	}
	request := a.write.apps().Patch(types.ApplyPatchType).Param("fieldManager", v1.FieldManager).Param("force", "true").Body(body)
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return a.write.do(a.ctx, request)
}

func (a applier) MergePatch(patch map[string]any) (kinds.Native, error) {
	return a.write.merge(a.ctx, patch)
}

func (a applier) CreateNamespace() error {
	labels, err := a.namespaceLabels(a.ctx, a.write.Key.Namespace)
	if err != nil {
		return err
	}
	return a.write.Member.Connection.CreateNamespace(a.ctx, a.write.Key.Namespace, labels)
}

// Scale changes only the count and the marks of a copy whose revision the host no longer has.
type Scale struct {
	Step  scheduler.Step
	Marks render.Marks
}

func (s Scale) attempt(ctx context.Context, w *Write, version string) (*protocol.Object, error) {
	spec := map[string]any{"replicas": s.Step.Replicas}
	if w.kind().HasOrdinals {
		spec["ordinals"] = map[string]any{"start": s.Step.FirstOrdinal}
		if s.Step.KeepClaims {
			spec["persistentVolumeClaimRetentionPolicy"] = map[string]any{"whenScaled": "Retain", "whenDeleted": "Retain"}
		}
	}
	return w.digest(w.merge(ctx, map[string]any{"spec": spec, "metadata": map[string]any{
		"resourceVersion": version,
		"annotations": map[string]any{
			v1.AnnotationHostUID:        s.Marks.HostUID,
			v1.AnnotationHostGeneration: strconv.FormatInt(s.Marks.HostGeneration, 10),
			v1.AnnotationSerial:         strconv.FormatInt(s.Step.Serial, 10),
			v1.AnnotationIntent:         nil,
		},
	}}))
}

func (w *Write) merge(ctx context.Context, patch map[string]any) (kinds.Native, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, protocol.Refusal{Err: err}
	}
	return w.do(ctx, w.apps().Patch(types.MergePatchType).Param("fieldManager", v1.FieldManager).Body(body))
}

// Delete removes the object.
type Delete struct {
	// KeepDependents leaves what the object owns, such as an empty StatefulSet's volume claims.
	KeepDependents bool
}

//nolint:unparam // An Action returns no object for one that is gone.
func (d Delete) attempt(ctx context.Context, w *Write, version string) (*protocol.Object, error) {
	options := &metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &w.From.UID, ResourceVersion: &version},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if d.KeepDependents {
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	}
	return nil, w.on(w.apps().Delete()).Body(options).Do(ctx).Error()
}

// Unmark takes Shoal's marks off the object, and leaves it running.
type Unmark struct {
	// First does the same for what the object depends on.
	First func(context.Context) error
}

func (u Unmark) attempt(ctx context.Context, w *Write, version string) (*protocol.Object, error) {
	if err := u.First(ctx); err != nil {
		return nil, err
	}
	annotations := map[string]any{}
	for _, key := range []string{v1.AnnotationHostUID, v1.AnnotationHostGeneration, v1.AnnotationSerial, v1.AnnotationRevision,
		v1.AnnotationIntent, v1.AnnotationFingerprint} {
		annotations[key] = nil
	}
	return w.digest(w.merge(ctx, map[string]any{"metadata": map[string]any{
		"resourceVersion": version, "labels": map[string]any{v1.LabelManaged: nil}, "annotations": annotations,
	}}))
}

// DeleteStuckPod deletes a StatefulSet's pod that is stuck, unless it has since been replaced or become Ready.
type DeleteStuckPod struct{ Name, Revision string }

func (d DeleteStuckPod) attempt(ctx context.Context, w *Write, _ string) (*protocol.Object, error) {
	pods := w.Member.Connection.Kube.CoreV1().Pods(w.Key.Namespace)
	pod, err := pods.Get(ctx, d.Name, metav1.GetOptions{})
	if err != nil {
		return w.From, err
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.UID != w.From.UID || pod.Labels[appsv1.StatefulSetRevisionLabel] != d.Revision || podspec.IsReady(pod) {
		return w.From, nil
	}
	return w.From, pods.Delete(ctx, d.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}})
}
