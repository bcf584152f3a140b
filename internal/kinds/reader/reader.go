// Package reader reads Shoal's objects from the host, so that one that cannot be decoded hides no other.
package reader

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// ListWorkloads returns them kind by kind.
func ListWorkloads(ctx context.Context, host client.Reader, options ...client.ListOption) ([]v1.Workload, error) {
	var workloads []v1.Workload
	for _, kind := range kinds.All {
		list := kind.NewList()
		if err := host.List(ctx, list, options...); err != nil {
			return nil, err
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			workloads = append(workloads, item.(v1.Workload))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return workloads, nil
}

// ListApplications returns none from a host that lacks their CRD, or to a caller who may not list them, unless one of the
// workloads is part of one. An installation or a role from an earlier release then goes on working.
func ListApplications(ctx context.Context, host client.Reader, workloads []v1.Workload, options ...client.ListOption) ([]v1.FleetApplication, error) {
	var list v1.FleetApplicationList
	err := host.List(ctx, &list, options...)
	needed := slices.ContainsFunc(workloads, func(w v1.Workload) bool { return kinds.ApplicationOf(w) != "" })
	if !needed && (meta.IsNoMatchError(err) || apierrors.IsForbidden(err)) {
		return nil, nil
	}
	return list.Items, err
}

// GetWorkload returns nil where there is none.
func GetWorkload(ctx context.Context, host client.Reader, namespace string, ref v1.WorkloadRef) (v1.Workload, error) {
	kind, err := kinds.Named(ref.Kind)
	if err != nil {
		return nil, err
	}
	w := kind.New()
	if err := host.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, w); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return w, nil
}
