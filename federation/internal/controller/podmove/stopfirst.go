package podmove

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/controller/migration/move"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// This file holds what is common to the methods that stop the original before they start its replacement.

func originalInactive(s *scope) bool { return !isActive(s.original) }

// preflightStopFirst checks that the pod can be stopped for certain, and returns a clone that is pinned to the target.
func (c memberClient) preflightStopFirst(ctx context.Context, m *v1.Migration, found *candidate) (*corev1.Pod, error) {
	if o := found.owner; o != nil && o.otherController != "" {
		return nil, move.Failuref(move.ReasonNotMovable, "%s %s belongs to %s, which would start another pod at once; use the strategy StartFirst",
			o.Kind, o.Name, o.otherController)
	}
	name := found.pod.Spec.NodeName
	origin, err := c.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && !capacity.IsNodeReady(origin) {
		return nil, move.Failuref(move.ReasonNotMovable, "node %s is not Ready, so it cannot confirm that pod %s has stopped", name, found.pod.Name)
	}
	pod := clonePod(found.pod, found.owner)
	pinToTarget(pod, m)
	return pod, err
}

// readForStopFirst asks the budgets about an original that still runs. For an undo it reads the origin instead.
func (s *snapshot) readForStopFirst(ctx context.Context, c memberClient, m *v1.Migration) (err error) {
	if m.Status.Failure != nil {
		s.origin, err = c.getNode(ctx, m.Status.Pod.Node)
	} else if isActive(s.original) {
		s.budgetRefusal, err = c.evictionRefusal(ctx, s.original)
	}
	return err
}

func describeStop(m *v1.Migration, budgetRefusal string) (steps []string) {
	if budgetRefusal != "" {
		steps = append(steps, fmt.Sprintf("wait for permission to evict %s: %s", m.Spec.From.Pod, budgetRefusal))
	}
	return append(steps, fmt.Sprintf("evict %s from %s, and wait until it has stopped", m.Spec.From.Pod, m.Status.Pod.Node))
}
