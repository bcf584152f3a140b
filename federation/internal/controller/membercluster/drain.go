package membercluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/controller/workload"
	"shoal.dev/shoal/internal/kinds/reader"
	"shoal.dev/shoal/internal/ownership"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

const (
	// drainStatusInterval is the least time between status updates of a member that is being drained, which changes
	// with every pod that stops.
	drainStatusInterval = 500 * time.Millisecond
	// maxRemainingWorkloads bounds the list in that status.
	maxRemainingWorkloads = 100
)

func hasDrainTaint(member *v1.MemberCluster) bool {
	return slices.ContainsFunc(member.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == v1.TaintDrained && t.Effect == corev1.TaintEffectNoExecute
	})
}

// enqueueIfDraining has a member's status refreshed soon if it is being drained, because 'shoal drain' may be
// waiting for that status.
func (c *Controller) enqueueIfDraining(name string) {
	if view, known := c.fleet.View(name); known && hasDrainTaint(view.Cluster) {
		if q := c.queue.Load(); q != nil {
			(*q).AddAfter(request(name), drainStatusInterval)
		}
	}
}

// setDrainStatus brings the drain's part of the status up to date.
func (c *Controller) setDrainStatus(ctx context.Context, member *v1.MemberCluster, view cluster.View) error {
	switch {
	case !hasDrainTaint(member):
		member.Status.Drain = nil
		meta.RemoveStatusCondition(&member.Status.Conditions, v1.ConditionDrained)
	case view.Contact == scheduler.Answering:
		remaining, err := c.remaining(ctx, view)
		if err != nil {
			return err
		}
		var condition metav1.Condition
		member.Status.Drain, condition = summarizeDrain(remaining)
		setCondition(member, condition)
	case meta.IsStatusConditionTrue(member.Status.Conditions, v1.ConditionDrained):
		// A member is often drained in order to be switched off, and Shoal starts no pod in one that it cannot read.
		setCondition(member, *meta.FindStatusCondition(member.Status.Conditions, v1.ConditionDrained))
	default:
		setCondition(member, metav1.Condition{Type: v1.ConditionDrained, Status: metav1.ConditionUnknown, Reason: "Unreadable",
			Message: "it cannot be read, so pods may still run there"})
	}
	return nil
}

// remaining returns the Jobs and the workloads that have anything in a member. It starts from the host's workloads, because pods
// outlast a copy that has been deleted.
func (c *Controller) remaining(ctx context.Context, view cluster.View) ([]v1.RemainingWorkload, error) {
	remaining, err := c.RemainingJobs(ctx, view)
	if err != nil {
		return nil, err
	}
	workloads, err := reader.ListWorkloads(ctx, c.client, client.UnsafeDisableDeepCopy)
	for _, w := range workloads {
		key := workload.KeyOf(w)
		left := v1.RemainingWorkload{Kind: w.WorkloadKind(), Namespace: key.Namespace, Name: key.Name}
		if object := view.Objects.Get(key); object != nil {
			if !object.Managed || !ownership.LineageOf(w).Owns(object.HostUID, object.HostGeneration) {
				continue // Someone else's object has the workload's name.
			}
			left.Replicas = object.Replicas
		}
		if left.Pods, left.PodsOnUnreadyNodes = view.Capacity.CountPods(key); left.Pods > 0 || left.Replicas > 0 {
			remaining = append(remaining, left)
		}
	}
	return remaining, err
}

// summarizeDrain returns the status and the condition of a drained member that answers. It sorts remaining.
func summarizeDrain(remaining []v1.RemainingWorkload) (*v1.DrainStatus, metav1.Condition) {
	slices.SortFunc(remaining, func(a, b v1.RemainingWorkload) int {
		return cmp.Or(cmp.Compare(min(a.Replicas, 1), min(b.Replicas, 1)),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	status := &v1.DrainStatus{WorkloadCount: int32(len(remaining)), Workloads: remaining[:min(len(remaining), maxRemainingWorkloads)]}
	if len(remaining) == 0 {
		return status, metav1.Condition{Type: v1.ConditionDrained, Status: metav1.ConditionTrue, Reason: "NoPodsRemain"}
	}
	var pods, stopping, onUnreadyNodes int32
	for _, w := range remaining {
		pods, stopping, onUnreadyNodes = pods+w.Pods, stopping+max(0, w.Pods-w.Replicas), onUnreadyNodes+w.PodsOnUnreadyNodes
	}
	message := fmt.Sprintf("it still has %s of %s", util.Pluralize(pods, "pod"), util.Pluralize(len(remaining), "workload"))
	if stopping > 0 {
		message += fmt.Sprintf("; %d stopping", stopping)
	}
	if onUnreadyNodes > 0 {
		message += fmt.Sprintf("; %d on a node that is not Ready", onUnreadyNodes)
	}
	return status, metav1.Condition{Type: v1.ConditionDrained, Status: metav1.ConditionFalse, Reason: "PodsRemain", Message: message}
}
