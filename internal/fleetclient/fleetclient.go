// Package fleetclient reads the workloads of all three kinds from the host.
package fleetclient

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/fleetapi"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// ListWorkloads returns them kind by kind.
func ListWorkloads(ctx context.Context, host client.Reader, options ...client.ListOption) ([]v1.Workload, error) {
	var workloads []v1.Workload
	for _, list := range []client.ObjectList{&v1.FleetDeploymentList{}, &v1.FleetReplicaSetList{}, &v1.FleetStatefulSetList{}} {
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

// GetWorkload returns nil where there is none.
func GetWorkload(ctx context.Context, host client.Reader, namespace string, ref v1.WorkloadRef) (v1.Workload, error) {
	for _, w := range fleetapi.EmptyWorkloads() {
		if w.WorkloadKind() != ref.Kind {
			continue
		}
		if err := host.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, w); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return w, nil
	}
	return nil, fmt.Errorf("%s is not a kind of workload", ref.Kind)
}
