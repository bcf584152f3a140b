package federation

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// validateInMembers has one member validate each different copy of the workload. The host checks only a pod template's
// types, and not that a mount has a volume, for example.
func validateInMembers(ctx context.Context, views []cluster.View, w v1.Workload) (refusal, unchecked string) {
	if kinds.WhyInvalid(w) != "" {
		return "", ""
	}
	revision, isCandidate := render.RevisionOf(w), kinds.Candidates(w)
	valid, failures := sets.New[string](), map[string]string{}
	var order []string
	for _, view := range views {
		_, overrides := render.OverridesIn(revision, view.Cluster)
		if view.Contact != scheduler.Answering || view.Cluster.Spec.Suspend || !isCandidate(view.Cluster) || valid.Has(overrides) {
			continue
		}
		base, err := render.NewBase(w, revision, view.Cluster)
		if err != nil {
			continue // The plan names the override.
		}
		switch err := createInDryRun(ctx, view, kinds.Of(w), base.Object()); {
		case err == nil:
			valid.Insert(overrides)
		case apierrors.IsInvalid(err):
			return fmt.Sprintf("%s refuses it: %v", view.Name, err), ""
		default:
			failures[overrides], order = fmt.Sprintf("%s could not validate it: %v", view.Name, err), append(order, overrides)
		}
	}
	for _, overrides := range order {
		if !valid.Has(overrides) {
			return "", failures[overrides]
		}
	}
	return "", ""
}

// createInDryRun tries the member's other allowed namespaces while it lacks the workload's, because a dry run creates none.
func createInDryRun(ctx context.Context, view cluster.View, kind *kinds.Kind, object *unstructured.Unstructured) (err error) {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	namespaces := slices.Concat([]string{object.GetNamespace()}, view.Cluster.Spec.AllowedNamespaces, []string{metav1.NamespaceDefault})
	for _, namespace := range namespaces {
		if strings.Contains(namespace, "*") || !kinds.AllowsNamespace(view.Cluster, namespace) {
			continue
		}
		object.SetNamespace(namespace)
		_, err = view.Connection.Dynamic.Resource(kind.NativeResource()).Namespace(namespace).
			Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: v1.FieldManager})
		if !apierrors.IsNotFound(err) {
			break
		}
	}
	return client.IgnoreAlreadyExists(err) // A server validates before it checks the name.
}
