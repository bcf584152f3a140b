package sandbox

import (
	"context"
	_ "embed" // for the stages
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Images whose tags decide what becomes of a pod. Any image with the same tag does as well.
const (
	// BrokenImage leaves a pod Pending, in ImagePullBackOff.
	BrokenImage = "example.com/web:broken"
	// GatedImage lets a pod run, but it is not Ready until SetPodReady.
	GatedImage = "example.com/web:gated"
)

const stagesFile = "stages.yaml"

//go:embed stages.yaml
var stages []byte

// SetPodReady passes or fails the readiness probe of a pod, whatever its image. It is an error if the pod is not
// Running yet.
func (c *Cluster) SetPodReady(ctx context.Context, namespace, name string, ready bool) error {
	return c.updatePodStatus(ctx, client.ObjectKey{Namespace: namespace, Name: name}, func(status *corev1.PodStatus) error {
		if status.Phase != corev1.PodRunning {
			return fmt.Errorf("pod %s/%s in %s is %s, not Running", namespace, name, c.Name, status.Phase)
		}
		for i := range status.ContainerStatuses {
			status.ContainerStatuses[i].Ready = ready
		}
		reason := ""
		if !ready {
			reason = "ContainersNotReady"
		}
		setPodCondition(status, corev1.ContainersReady, ready, reason)
		setPodCondition(status, corev1.PodReady, ready, reason)
		return nil
	})
}

func (c *Cluster) updatePodStatus(ctx context.Context, key client.ObjectKey, change func(*corev1.PodStatus) error) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		pod := &corev1.Pod{}
		if err := c.Client.Get(ctx, key, pod); err != nil {
			return err
		}
		if err := change(&pod.Status); err != nil {
			return err
		}
		return c.Client.Status().Update(ctx, pod)
	})
}

// podCondition returns the zero condition if there is none of that type.
func podCondition(status *corev1.PodStatus, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func setPodCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, reason string) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, LastTransitionTime: metav1.Now()}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if status.Conditions[i].Status == condition.Status {
		condition.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = condition
}
