package membercluster

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// report writes what has changed. Nothing is written before first contact, so that a restart is silent.
func (r *Controller) report(ctx context.Context, cluster *v1.MemberCluster, view cluster.View, e *entry) error {
	if view.Contact == scheduler.Connecting {
		return nil
	}
	next := cluster.DeepCopy()
	describe(next, view, e.credentials.Load().token)
	if err := r.describeDrain(ctx, next, view); err != nil {
		return err
	}
	due := next.Status
	if time.Since(e.reportedAt) < refreshEvery {
		due.Requested = cluster.Status.Requested
	}
	if equality.Semantic.DeepEqual(&due, &cluster.Status) {
		return nil
	}
	e.reportedAt = time.Now()
	err := r.client.Status().Patch(ctx, next, client.MergeFromWithOptions(cluster, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil // The newer version will bring the member here again.
	}
	if err != nil {
		return err
	}
	if was := meta.FindStatusCondition(cluster.Status.Conditions, v1.ConditionReady); was == nil || was.Reason != view.Reason {
		logger := log.FromContext(ctx)
		if view.Reason == v1.MemberSyncing {
			logger = logger.V(1) // Each outage begins and ends with a moment of this.
		}
		logger.Info("The member's health changed", "reason", view.Reason, "problem", view.Problem)
	}
	return nil
}

func setCondition(cluster *v1.MemberCluster, c metav1.Condition) {
	c.ObservedGeneration = cluster.Generation
	meta.SetStatusCondition(&cluster.Status.Conditions, c)
}

func describe(cluster *v1.MemberCluster, view cluster.View, t *token) {
	status := &cluster.Status
	set := func(c metav1.Condition) { setCondition(cluster, c) }
	status.ObservedGeneration, status.MemberClocks = cluster.Generation, view.Clocks
	status.ClusterID, status.Version = view.ClusterID, view.Version

	ready := metav1.Condition{Type: v1.ConditionReady, Status: metav1.ConditionFalse, Reason: view.Reason, Message: view.Problem}
	switch clocks := view.Clocks; {
	case view.Contact == scheduler.Answering:
		ready.Status = metav1.ConditionTrue
	case view.Contact == scheduler.Silent && clocks.FailoverHeldUntil != nil:
		ready.Message += fmt.Sprintf("; most regions fell silent together, so failover is held until %s, unless it is drained",
			util.FormatTime(clocks.FailoverHeldUntil.Time))
	}
	set(ready)

	if t != nil {
		set(t.condition())
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1.ConditionCredentialsFresh)
	}
	if view.Contact != scheduler.Answering {
		return // The totals stay as they were last seen.
	}
	totals := view.Capacity.Totals()
	status.Nodes, status.ReadyNodes = totals.Nodes, totals.ReadyNodes
	status.Allocatable, status.Requested = totals.Allocatable, totals.Requested
	nodes := nodesCondition(view.Capacity.NodesKnown(), totals.Nodes, totals.ReadyNodes, cluster.Spec.NodeAutoscaling != nil)
	set(nodes)
	if nodes.Status == metav1.ConditionFalse {
		ready.Message = nodes.Message // `kubectl get` prints only this condition.
		set(ready)
	}
	if totals.Unknown != "" {
		set(metav1.Condition{Type: v1.ConditionRoomKnown, Status: metav1.ConditionFalse, Reason: "Unreadable",
			Message: totals.Unknown + "; replicas go there by weight, and move if they do not fit"})
	} else {
		set(metav1.Condition{Type: v1.ConditionRoomKnown, Status: metav1.ConditionTrue, Reason: "Read"})
	}
}
