package workload

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/federation/internal/member"
	"shoal.dev/shoal/federation/internal/observe"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func emptyWorkloads() []v1.Workload {
	return []v1.Workload{&v1.FleetDeployment{}, &v1.FleetReplicaSet{}, &v1.FleetStatefulSet{}}
}

// KeyOf names a workload by its copies.
func KeyOf(w v1.Workload) observe.Owner {
	return observe.Owner{Kind: strings.TrimPrefix(w.WorkloadKind(), "Fleet"), Namespace: w.GetNamespace(), Name: w.GetName()}
}

func placeholdersOf(w v1.Workload) observe.Owner {
	return observe.Owner{Kind: member.ReplicaSet, Namespace: w.GetNamespace(), Name: render.PlaceholderName(w)}
}

func resourceOf(w v1.Workload) schema.GroupVersionResource {
	return v1.GroupVersion.WithResource(strings.ToLower(w.WorkloadKind()) + "s")
}
