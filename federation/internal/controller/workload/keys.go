package workload

import (
	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// KeyOf identifies a workload by the kind and the name of its copies.
func KeyOf(w v1.Workload) capacity.WorkloadKey {
	return capacity.WorkloadKey{Kind: kinds.Of(w).NativeName, Namespace: w.GetNamespace(), Name: w.GetName()}
}

func placeholdersKeyOf(w v1.Workload) capacity.WorkloadKey {
	return capacity.WorkloadKey{Kind: kinds.ReplicaSet, Namespace: w.GetNamespace(), Name: render.PlaceholderName(w)}
}
