package podmove

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"shoal.dev/shoal/internal/kinds"
)

func (c memberClient) evict(ctx context.Context, pod *corev1.Pod, dryRun ...string) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: c.namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID)), DryRun: dryRun},
	}
	// A refusal may ask for a retry in ten seconds, and the client would block for that long.
	return c.CoreV1().RESTClient().Post().Namespace(c.namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(eviction).MaxRetries(0).Do(ctx).Error()
}

// evictionRefusal asks the member whether its budgets let the pod go, and returns why not.
func (c memberClient) evictionRefusal(ctx context.Context, pod *corev1.Pod) (string, error) {
	err := c.evict(ctx, pod, metav1.DryRunAll)
	if cause, refused := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); refused {
		return cause.Message, nil
	}
	return "", err
}

// budgetShortfall replaces evictionRefusal while the replacement's controller reference points at the original. The
// member then cannot work out any budget that depends on a replica count, and refuses all evictions under it.
func (c memberClient) budgetShortfall(ctx context.Context, pod *corev1.Pod) (string, error) {
	budgets, err := c.PolicyV1().PodDisruptionBudgets(c.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, budget := range budgets.Items {
		if !kinds.Selector(budget.Spec.Selector).Matches(labels.Set(pod.Labels)) {
			continue
		}
		covered, err := c.listPods(ctx, budget.Spec.Selector)
		if err != nil {
			return "", err
		}
		var staying int32
		for i := range covered {
			if other := &covered[i]; other.UID != pod.UID && isReady(other) {
				staying++
			}
		}
		if staying < budget.Status.DesiredHealthy {
			return fmt.Sprintf("The disruption budget %s needs %d healthy pods and would have %d", budget.Name, budget.Status.DesiredHealthy, staying), nil
		}
	}
	return "", nil
}
