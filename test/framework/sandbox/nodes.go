package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// nodeDownLabel hides a node from kwok, which is as if its kubelet had stopped.
	nodeDownLabel = "sandbox.shoal.dev/down"
	// nodeDownReason marks the pods that are unready only because their node is.
	nodeDownReason = "NodeNotReady"
)

// Node describes a simulated node.
type Node struct {
	Name string
	// CPU is 64 by default. The node has 4Gi of memory for each, and room for 1000 pods.
	CPU int
	// Resources add to those, or replace them.
	Resources corev1.ResourceList
	Labels    map[string]string
	Taints    []corev1.Taint
}

// AddNode adds a Ready node.
func (c *Cluster) AddNode(ctx context.Context, node Node) error {
	cpu := int64(cmp.Or(node.CPU, 64))
	size := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(cpu, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(cpu*4<<30, resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(1000, resource.DecimalSI),
	}
	maps.Copy(size, node.Resources)
	labels := map[string]string{corev1.LabelHostname: node.Name, corev1.LabelOSStable: "linux"}
	maps.Copy(labels, node.Labels)
	err := c.Client.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: labels},
		Spec:       corev1.NodeSpec{Taints: node.Taints},
		Status: corev1.NodeStatus{
			Phase: corev1.NodeRunning, Capacity: size, Allocatable: size,
			Conditions: []corev1.NodeCondition{nodeReadyCondition(true)},
		},
	})
	if err != nil {
		return fmt.Errorf("adding a node to %s: %w", c.Name, err)
	}
	return nil
}

// RemoveNode deletes a node and its pods, without the minute that Kubernetes would wait in between.
func (c *Cluster) RemoveNode(ctx context.Context, name string) error {
	if err := c.Client.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
		return fmt.Errorf("removing a node from %s: %w", c.Name, err)
	}
	return c.forPodsOn(ctx, name, func(pod *corev1.Pod) error {
		return c.Client.Delete(ctx, pod, client.GracePeriodSeconds(0))
	})
}

// SetNodeReady fails a node, or brings it back. A failed node is NotReady and tainted NoSchedule. Its pods are not
// Ready, and neither start nor finish terminating. They are never evicted.
func (c *Cluster) SetNodeReady(ctx context.Context, name string, ready bool) error {
	if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error { return c.markNode(ctx, name, ready) }); err != nil {
		return fmt.Errorf("setting a node's readiness in %s: %w", c.Name, err)
	}
	return c.forPodsOn(ctx, name, func(pod *corev1.Pod) error {
		return c.updatePodStatus(ctx, client.ObjectKeyFromObject(pod), func(status *corev1.PodStatus) error {
			switch condition := podCondition(status, corev1.PodReady); {
			case ready && condition.Reason == nodeDownReason:
				setPodCondition(status, corev1.PodReady, true, "")
			case !ready && condition.Status == corev1.ConditionTrue:
				setPodCondition(status, corev1.PodReady, false, nodeDownReason)
			}
			return nil
		})
	})
}

func (c *Cluster) markNode(ctx context.Context, name string, ready bool) error {
	node := &corev1.Node{}
	if err := c.Client.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return err
	}
	taint := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
	delete(node.Labels, nodeDownLabel)
	if !ready {
		node.Spec.Taints = append(node.Spec.Taints, taint)
		metav1.SetMetaDataLabel(&node.ObjectMeta, nodeDownLabel, "true")
	}
	if err := c.Client.Update(ctx, node); err != nil {
		return err
	}

	want := nodeReadyCondition(ready)
	for i, condition := range node.Status.Conditions {
		if condition.Type == want.Type && condition.Status != want.Status {
			node.Status.Conditions[i] = want
		}
	}
	return c.Client.Status().Update(ctx, node)
}

func (c *Cluster) forPodsOn(ctx context.Context, node string, do func(*corev1.Pod) error) error {
	var pods corev1.PodList
	if err := c.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node}); err != nil {
		return err
	}
	for i := range pods.Items {
		if err := do(&pods.Items[i]); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func nodeReadyCondition(ready bool) corev1.NodeCondition {
	now := metav1.Now()
	condition := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady",
		LastHeartbeatTime: now, LastTransitionTime: now,
	}
	if !ready {
		condition.Status, condition.Reason = corev1.ConditionFalse, "KubeletNotReady"
	}
	return condition
}
