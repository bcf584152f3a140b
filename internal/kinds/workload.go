package kinds

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// HasData reports whether the workload is a FleetStatefulSet, or mounts a claim.
func HasData(w v1.Workload) bool {
	return Of(w).HasOrdinals ||
		slices.ContainsFunc(w.WorkloadSpec().Template.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// RolloutStopped is true of a rollout that has failed, and goes no further by itself.
func RolloutStopped(r *v1.RolloutStatus) bool {
	return r != nil && (r.Phase == v1.RolloutHalted || r.Phase == v1.RolloutRolledBack)
}

// Share returns a member's entry in a workload's status, or nil.
func Share(status *v1.WorkloadStatus, member string) *v1.ClusterStatus {
	for i := range status.Clusters {
		if status.Clusters[i].Name == member {
			return &status.Clusters[i]
		}
	}
	return nil
}
