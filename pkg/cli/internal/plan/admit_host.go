package plan

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

// AdmitOnHost validates workloads with a server-side dry run, which also detects changes to immutable fields. If the
// caller lacks permission or the namespace is missing, it calls warn and uses AdmitOffline.
func AdmitOnHost(ctx context.Context, host client.Client, warn func(error)) Admit {
	return func(doc *manifest.Document) (*manifest.Document, error) {
		if doc.GetKind() == v1.KindMemberCluster {
			return doc, nil
		}
		admitted, err := dryRun(ctx, client.NewDryRunClient(host), doc)
		status, isStatus := errors.AsType[*apierrors.StatusError](err)
		switch {
		case !isStatus:
			return admitted, err
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
			warn(doc.Errorf("checked without the host, which answers: %w", err))
			return AdmitOffline(admitted)
		case !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) == 0:
			return nil, doc.Errorf("%w", err)
		}
		var causes []string
		for _, cause := range status.ErrStatus.Details.Causes {
			// A cause without a field only says that CEL rules were skipped because of the other causes.
			if cause.Field != "<nil>" || len(status.ErrStatus.Details.Causes) == 1 {
				causes = append(causes, cause.Field+": "+cause.Message)
			}
		}
		return nil, invalidError(doc, causes)
	}
}

// dryRun imitates applying the document: its spec replaces the stored one. If it omits replicas, as for an autoscaler,
// the stored count stays. After an error, dryRun returns the object that it sent.
func dryRun(ctx context.Context, host client.Client, doc *manifest.Document) (*manifest.Document, error) {
	candidate := &manifest.Document{Unstructured: *doc.DeepCopy(), Source: doc.Source}
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(doc.GroupVersionKind())
	if doc.GetName() == "" {
		return AdmitOffline(doc)
	}
	switch err := host.Get(ctx, client.ObjectKeyFromObject(doc), stored); {
	case apierrors.IsNotFound(err):
		candidate.SetResourceVersion("")
		return candidate, host.Create(ctx, &candidate.Unstructured)
	case err != nil:
		return candidate, err
	}
	spec, _ := candidate.Object["spec"].(map[string]any)
	if replicas, found, _ := unstructured.NestedInt64(stored.Object, "spec", "replicas"); found && spec != nil && spec["replicas"] == nil {
		spec["replicas"] = replicas
	}
	candidate.Unstructured = *stored.DeepCopy()
	candidate.Object["spec"] = spec
	candidate.SetLabels(labels.Merge(stored.GetLabels(), doc.GetLabels()))
	candidate.SetAnnotations(labels.Merge(stored.GetAnnotations(), doc.GetAnnotations()))
	return candidate, host.Patch(ctx, &candidate.Unstructured, client.MergeFrom(stored))
}
