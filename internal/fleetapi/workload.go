package fleetapi

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// EmptyWorkloads returns a new object of each kind.
func EmptyWorkloads() []v1.Workload {
	return []v1.Workload{&v1.FleetDeployment{}, &v1.FleetReplicaSet{}, &v1.FleetStatefulSet{}}
}

// HasData reports whether the workload is a FleetStatefulSet, or mounts a claim.
func HasData(w v1.Workload) bool {
	return w.WorkloadKind() == v1.KindFleetStatefulSet ||
		slices.ContainsFunc(w.WorkloadSpec().Template.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// DeletesClaims is true for a StatefulSet's retention policy under which a volume claim can go with its pod.
func DeletesClaims(policy *appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy) bool {
	const deletes = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	return policy != nil && (policy.WhenScaled == deletes || policy.WhenDeleted == deletes)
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
