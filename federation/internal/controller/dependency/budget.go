package dependency

import (
	"fmt"
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// placement is what a disruption budget needs to know of one workload. It is never modified.
type placement struct {
	labels     labels.Set
	duplicated bool
	replicas   int32
	// placed holds, by member, the part of its share for which it has room.
	placed map[string]int32
}

func placementOf(w v1.Workload, status *v1.WorkloadStatus) placement {
	spec := w.WorkloadSpec()
	p := placement{labels: spec.Template.Labels, duplicated: spec.Placement.Policy == v1.PolicyDuplicated, replicas: status.DesiredReplicas}
	for i := range status.Clusters {
		if entry := &status.Clusters[i]; entry.DesiredReplicas > entry.PendingReplicas {
			if p.placed == nil {
				p.placed = map[string]int32{}
			}
			p.placed[entry.Name] = entry.DesiredReplicas - entry.PendingReplicas
		}
	}
	return p
}

func (p placement) equal(other placement) bool {
	return p.replicas == other.replicas && p.duplicated == other.duplicated && maps.Equal(p.placed, other.placed) && maps.Equal(p.labels, other.labels)
}

// placementsIn returns those of all workloads in a namespace, because a budget may select the pods of any.
func (c *Controller) placementsIn(namespace string) (all []placement) {
	for _, d := range c.declarations[namespace] {
		all = append(all, d.placement)
	}
	return all
}

func (c *Controller) enqueueBudgets(namespace string) {
	for _, w := range c.workers {
		w.enqueueKind(namespace, budgetKind)
	}
}

// divideBudget gives a PodDisruptionBudget this member's part of what it allows the whole fleet. It leaves alone a budget
// that selects no workload, or a Duplicated one, which is whole in each member.
func divideBudget(budget *unstructured.Unstructured, placements []placement, member string) (divided bool, warning string) {
	var typed policyv1.PodDisruptionBudget
	if runtime.DefaultUnstructuredConverter.FromUnstructured(budget.Object, &typed) != nil {
		return false, ""
	}
	selector, err := metav1.LabelSelectorAsSelector(typed.Spec.Selector)
	if err != nil || typed.Spec.MinAvailable == nil && typed.Spec.MaxUnavailable == nil {
		return false, ""
	}
	selected := slices.DeleteFunc(slices.Clone(placements), func(p placement) bool { return !selector.Matches(p.labels) })
	if len(selected) == 0 || slices.ContainsFunc(selected, func(p placement) bool { return p.duplicated }) {
		return false, ""
	}

	whole := scheduler.DisruptionBudget{MinAvailable: typed.Spec.MinAvailable, MaxUnavailable: typed.Spec.MaxUnavailable}
	placed := map[string]int32{member: 0}
	for _, p := range selected {
		whole.Replicas += p.replicas
		for name, replicas := range p.placed {
			placed[name] += replicas
		}
	}
	members := slices.Sorted(maps.Keys(placed))
	for _, name := range members {
		whole.Placed = append(whole.Placed, placed[name])
	}
	total, parts := whole.Divide()
	render.SetBudgetShare(budget, parts[slices.Index(members, member)])

	var sum int32
	for i, part := range parts {
		sum += min(part, whole.Placed[i])
	}
	if sum > total {
		warning = fmt.Sprintf("PodDisruptionBudget %s allows %s, but its members allow %d together, because each needs 1 to drain a node; "+
			"drain nodes in one member at a time", budget.GetName(), util.Pluralize(total, "disruption"), sum)
	}
	return true, warning
}
