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

// AdmitOnHost judges workloads by a dry run, which also knows what cannot be changed. Where the host will not try,
// for want of rights or of the namespace, the built-in CRDs judge, and warn is told why.
func AdmitOnHost(ctx context.Context, host client.Client, warn func(error)) Admit {
	return func(doc *manifest.Document) (*manifest.Document, error) {
		if doc.GetKind() == v1.KindMemberCluster {
			return doc, nil
		}
		admitted, err := dryRun(ctx, client.NewDryRunClient(host), doc)
		status, answered := errors.AsType[*apierrors.StatusError](err)
		switch {
		case !answered:
			return admitted, err
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
			warn(doc.Errorf("checked without the host, which answers: %w", err))
			return AdmitOffline(admitted)
		case !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) == 0:
			return nil, doc.Errorf("%w", err)
		}
		var causes []string
		for _, cause := range status.ErrStatus.Details.Causes {
			// This one only says that rules were skipped because of the others.
			if cause.Field != "<nil>" || len(status.ErrStatus.Details.Causes) == 1 {
				causes = append(causes, cause.Field+": "+cause.Message)
			}
		}
		return nil, invalidError(doc, causes)
	}
}

// dryRun tries what applying the document would do: its spec replaces the host's, but replicas that it leaves out, as
// for an autoscaler, stay. After an error it returns what it tried.
func dryRun(ctx context.Context, host client.Client, doc *manifest.Document) (*manifest.Document, error) {
	tried := &manifest.Document{Unstructured: *doc.DeepCopy(), Source: doc.Source}
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(doc.GroupVersionKind())
	if doc.GetName() == "" {
		return AdmitOffline(doc)
	}
	switch err := host.Get(ctx, client.ObjectKeyFromObject(doc), stored); {
	case apierrors.IsNotFound(err):
		tried.SetResourceVersion("")
		return tried, host.Create(ctx, &tried.Unstructured)
	case err != nil:
		return tried, err
	}
	spec, _ := tried.Object["spec"].(map[string]any)
	if replicas, found, _ := unstructured.NestedInt64(stored.Object, "spec", "replicas"); found && spec != nil && spec["replicas"] == nil {
		spec["replicas"] = replicas
	}
	tried.Unstructured = *stored.DeepCopy()
	tried.Object["spec"] = spec
	tried.SetLabels(labels.Merge(stored.GetLabels(), doc.GetLabels()))
	tried.SetAnnotations(labels.Merge(stored.GetAnnotations(), doc.GetAnnotations()))
	return tried, host.Patch(ctx, &tried.Unstructured, client.MergeFrom(stored))
}
