package join

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// detectAutoscaler names what adds nodes to the member on demand, or returns "". Such a member keeps no room free, so
// Shoal would otherwise take it to be full for ever.
func (c *memberClient) detectAutoscaler(ctx context.Context) (string, error) {
	nodes := &metav1.PartialObjectMetadataList{}
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := c.List(ctx, nodes); err != nil {
		return "", err
	}
	for i := range nodes.Items {
		switch node := &nodes.Items[i]; {
		case node.Labels["karpenter.sh/nodepool"] != "":
			return "Karpenter", nil
		case strings.HasPrefix(node.Name, "gk3-"):
			return "GKE Autopilot", nil
		case node.Labels["eks.amazonaws.com/compute-type"] == "fargate":
			return "Fargate", nil
		}
	}
	// Karpenter may have no node yet.
	if _, err := c.typed.Discovery().ServerResourcesForGroupVersionWithContext(ctx, "karpenter.sh/v1"); err == nil {
		return "Karpenter", nil
	}
	if _, err := c.typed.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "cluster-autoscaler-status", metav1.GetOptions{}); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	return "cluster-autoscaler", nil
}

// checkAutoscaler changes no existing member, whose operator may have chosen otherwise.
func (j *joiner) checkAutoscaler(ctx context.Context) {
	if j.NodeAutoscaling != nil {
		return
	}
	const fix = "Pass --node-autoscaling=true or --node-autoscaling=false"
	switch found, err := j.member.detectAutoscaler(ctx); {
	case err != nil:
		j.Warnf("cannot tell whether the member adds nodes on demand: %s. %s", causeOf(j.member.wrapError(err)), fix)
	case found == "":
	case j.existing == nil:
		j.autoscaler, j.NodeAutoscaling = found, new(true)
	case j.existing.Spec.NodeAutoscaling == nil:
		j.Warnf("%s adds nodes to the member, but Shoal counts only the nodes that it has. %s", found, fix)
	}
}

func (j *joiner) setNodeAutoscaling(spec *v1.MemberClusterSpec) {
	switch {
	case j.NodeAutoscaling == nil:
	case !*j.NodeAutoscaling:
		spec.NodeAutoscaling = nil
	case spec.NodeAutoscaling == nil:
		spec.NodeAutoscaling = &v1.NodeAutoscaling{}
	}
}

func (j *joiner) describeNodeAutoscaling() string {
	switch {
	case j.NodeAutoscaling == nil:
		return ""
	case j.autoscaler != "":
		return fmt.Sprintf("added on demand by %s, so nodeAutoscaling is set; --node-autoscaling=false undoes that", j.autoscaler)
	case *j.NodeAutoscaling:
		return "added on demand, so nodeAutoscaling is set"
	}
	return "only those that it has count"
}
