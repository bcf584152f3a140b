package membership

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// warnOfWorkloads tells what a member that leaves still runs.
func (h Host) warnOfWorkloads(ctx context.Context, member *v1.MemberCluster) error {
	for _, list := range []client.ObjectList{&v1.FleetDeploymentList{}, &v1.FleetReplicaSetList{}, &v1.FleetStatefulSetList{}} {
		if err := h.Client.List(ctx, list); err != nil {
			return err
		}
		err := meta.EachListItem(list, func(object runtime.Object) error {
			if workload, ok := object.(v1.Workload); ok {
				if warning := leftover(workload, member); warning != "" {
					h.Warnf("%s %s/%s: %s", workload.WorkloadKind(), workload.GetNamespace(), workload.GetName(), warning)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if pending := len(member.Status.PendingDeletions); pending > 0 {
		h.Warnf("%s still has copies of deleted workloads (%d); find them by the label %s", member.Name, pending, v1.LabelManaged)
	}
	return nil
}

func leftover(workload v1.Workload, member *v1.MemberCluster) string {
	shares := workload.WorkloadStatus().Clusters
	i := slices.IndexFunc(shares, func(share v1.ClusterStatus) bool { return share.Name == member.Name })
	if i < 0 {
		return ""
	}
	fenced := slices.ContainsFunc(member.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1.TaintFenced })
	switch claimed := shares[i].ClaimedOrdinals; {
	case claimed != nil && claimed.Count > 0 && !fenced:
		ordinals := fmt.Sprintf("ordinals %d-%d stay", claimed.Start, claimed.Start+claimed.Count-1)
		if claimed.Count == 1 {
			ordinals = fmt.Sprintf("ordinal %d stays", claimed.Start)
		}
		return fmt.Sprintf("%[1]s reserved for %[2]s, which was not fenced, and will start in no other member. "+
			"To end that, join %[2]s again and move or fence it", ordinals, member.Name)
	case shares[i].Replicas > 0:
		return fmt.Sprintf("its pods in %s (%d) keep running, and Shoal no longer counts them", member.Name, shares[i].Replicas)
	}
	return ""
}
