package migration

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (s site) evict(ctx context.Context, pod *corev1.Pod, dryRun ...string) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: s.namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID)), DryRun: dryRun},
	}
	// A refusal may ask for a retry in ten seconds, which the client would sit out.
	return s.CoreV1().RESTClient().Post().Namespace(s.namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(eviction).MaxRetries(0).Do(ctx).Error()
}

// evictionRefusal asks the member whether its budgets let the pod go, and returns why not.
func (s site) evictionRefusal(ctx context.Context, pod *corev1.Pod) (string, error) {
	err := s.evict(ctx, pod, metav1.DryRunAll)
	if cause, refused := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); refused {
		return cause.Message, nil
	}
	return "", err
}

// budgetShortfall stands in for evictionRefusal while a replacement is held by an owner reference: the member then
// gives up on each budget that depends on a replica count, and refuses all evictions under it.
func (s site) budgetShortfall(ctx context.Context, pod *corev1.Pod) (string, error) {
	budgets, err := s.PolicyV1().PodDisruptionBudgets(s.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, budget := range budgets.Items {
		if !selects(budget.Spec.Selector, pod) {
			continue
		}
		covered, err := s.pods(ctx, budget.Spec.Selector)
		if err != nil {
			return "", err
		}
		var staying int32
		for i := range covered {
			if other := &covered[i]; other.UID != pod.UID && ready(other) {
				staying++
			}
		}
		if staying < budget.Status.DesiredHealthy {
			return fmt.Sprintf("The disruption budget %s needs %d healthy pods and would have %d", budget.Name, budget.Status.DesiredHealthy, staying), nil
		}
	}
	return "", nil
}
