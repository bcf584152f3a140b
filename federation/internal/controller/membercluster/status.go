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

// updateStatus patches the status if it has changed. Nothing is written before first contact, so that a restart changes
// no status.
func (c *Controller) updateStatus(ctx context.Context, member *v1.MemberCluster, view cluster.View, state *memberState) error {
	if view.Contact == scheduler.Connecting {
		return nil
	}
	next := member.DeepCopy()
	setStatus(next, view, state.credentials.Load().token)
	if err := c.setDrainStatus(ctx, next, view); err != nil {
		return err
	}
	if keys, known := c.Strays(member.Name); known {
		next.Status.Strays = summarizeStrays(keys)
	}
	due := next.Status
	if time.Since(state.reportedAt) < statusInterval {
		due.Requested = member.Status.Requested
	}
	if equality.Semantic.DeepEqual(&due, &member.Status) {
		return nil
	}
	state.reportedAt = time.Now()
	err := c.client.Status().Patch(ctx, next, client.MergeFromWithOptions(member, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil // The newer version triggers another reconcile.
	}
	if err != nil {
		return err
	}
	if was := meta.FindStatusCondition(member.Status.Conditions, v1.ConditionReady); was == nil || was.Reason != view.Reason {
		logger := log.FromContext(ctx)
		if view.Reason == v1.MemberSyncing {
			logger = logger.V(1) // Each outage begins and ends with a moment of Syncing.
		}
		logger.Info("The member's health changed", "reason", view.Reason, "problem", view.Problem)
	}
	return nil
}

func setCondition(member *v1.MemberCluster, c metav1.Condition) {
	c.ObservedGeneration = member.Generation
	c.Message = util.ConditionMessage(c.Message)
	meta.SetStatusCondition(&member.Status.Conditions, c)
}

func setStatus(member *v1.MemberCluster, view cluster.View, t *token) {
	status := &member.Status
	set := func(c metav1.Condition) { setCondition(member, c) }
	status.ObservedGeneration, status.MemberClocks = member.Generation, view.Clocks
	status.ClusterID, status.Version = view.ClusterID, view.Version

	ready := metav1.Condition{Type: v1.ConditionReady, Status: metav1.ConditionFalse, Reason: view.Reason, Message: view.Problem}
	switch clocks := view.Clocks; {
	case view.Contact == scheduler.Answering:
		ready.Status = metav1.ConditionTrue
	case view.Contact == scheduler.Silent && clocks.FailoverHeldUntil != nil:
		cause := "most regions became unreachable together"
		if view.Reason == v1.MemberProxyUnreachable {
			cause = "the member itself may be up"
		}
		ready.Message += fmt.Sprintf("; %s, so failover is held until %s, unless the member is drained",
			cause, util.FormatTime(clocks.FailoverHeldUntil.Time))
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
	nodes := nodesCondition(view.Capacity.NodesKnown(), totals.Nodes, totals.ReadyNodes, member.Spec.NodeAutoscaling != nil)
	set(nodes)
	if nodes.Status == metav1.ConditionFalse {
		ready.Message = nodes.Message // `kubectl get` prints only this condition.
		set(ready)
	}
	if totals.Unknown != "" {
		set(metav1.Condition{Type: v1.ConditionRoomKnown, Status: metav1.ConditionFalse, Reason: "Unreadable",
			Message: totals.Unknown + "; unless it was full, replicas go there by weight, and move if they do not fit"})
	} else {
		set(metav1.Condition{Type: v1.ConditionRoomKnown, Status: metav1.ConditionTrue, Reason: "Read"})
	}
}
