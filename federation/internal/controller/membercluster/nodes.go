package membercluster

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// nodesCondition says whether a member that answers also has nodes to run pods on.
func nodesCondition(known bool, nodes, ready int32, autoscaling bool) metav1.Condition {
	c := metav1.Condition{Type: v1.ConditionNodesReady, Status: metav1.ConditionFalse}
	switch {
	case !known:
		c.Status, c.Reason, c.Message = metav1.ConditionUnknown, "Unreadable", "its nodes cannot be read"
	case nodes == 0 && !autoscaling:
		c.Reason, c.Message = "NoNodes", "it has no nodes"
	case ready == nodes:
		c.Status, c.Reason = metav1.ConditionTrue, "AllNodesReady"
	case ready == 0:
		c.Reason, c.Message = "NoNodeReady", fmt.Sprintf("no node is Ready (0 of %d)", nodes)
	default:
		c.Reason, c.Message = "SomeNodesNotReady", fmt.Sprintf("only %d of %s Ready", ready, util.Pluralize(nodes, "node"))
	}
	return c
}
