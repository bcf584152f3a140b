package join

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

// warnAboutRemainingWorkloads lists what keeps running in a member that is being removed.
func (h Host) warnAboutRemainingWorkloads(ctx context.Context, member *v1.MemberCluster) error {
	workloads, err := status.List(ctx, h.Client, metav1.NamespaceAll)
	if err != nil {
		return err
	}
	for _, w := range workloads {
		if warning := remainingWorkloadWarning(w, member); warning != "" {
			h.Warnf("%s %s/%s: %s", w.WorkloadKind(), w.GetNamespace(), w.GetName(), warning)
		}
	}
	jobs, err := status.RunningJobs(ctx, h.Client, member.Name)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		h.Warnf("Job %s/%s: it keeps running in %s, but fails on the host, which can no longer see its result", job.Namespace, job.Name, member.Name)
	}
	if pending := len(member.Status.PendingDeletions); pending > 0 {
		h.Warnf("%s still has copies of deleted workloads (%d); find them by the label %s", member.Name, pending, v1.LabelManaged)
	}
	return nil
}

func remainingWorkloadWarning(workload v1.Workload, member *v1.MemberCluster) string {
	share := status.Share(workload.WorkloadStatus(), member.Name)
	fenced := slices.ContainsFunc(member.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1.TaintFenced })
	switch reserved := share.ClaimedOrdinals; {
	case reserved != nil && reserved.Count > 0 && !fenced:
		ordinals := util.FormatOrdinals(reserved.Start, reserved.Count) + " stay"
		if reserved.Count == 1 {
			ordinals += "s"
		}
		return fmt.Sprintf("%[1]s reserved for %[2]s, which was not fenced, and will start in no other member. "+
			"To end that, join %[2]s again and move or fence it", ordinals, member.Name)
	case share.Replicas > 0:
		return fmt.Sprintf("its pods in %s (%d) keep running, and Shoal no longer counts them", member.Name, share.Replicas)
	}
	return ""
}
