package kinds

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// defaultBound is Kubernetes' default for maxSurge and for maxUnavailable.
const defaultBound = "25%"

type deployment struct{}

func (deployment) New() v1.Workload                      { return &v1.FleetDeployment{} }
func (deployment) NewList() List                         { return &v1.FleetDeploymentList{} }
func (deployment) NewNative() Native                     { return &appsv1.Deployment{} }
func (deployment) ShallowCopy(w v1.Workload) v1.Workload { return new(*w.(*v1.FleetDeployment)) }

func (deployment) Selector(native Native) *metav1.LabelSelector {
	return native.(*appsv1.Deployment).Spec.Selector
}

func (deployment) Template(native Native) *corev1.PodTemplateSpec {
	return &native.(*appsv1.Deployment).Spec.Template
}

func (deployment) Strategy(w v1.Workload) Strategy {
	strategy := w.(*v1.FleetDeployment).Spec.Strategy
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return Strategy{ReplacesPods: true}
	}
	rolling := ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
	return Strategy{ReplacesPods: true, MaxUnavailable: cmp.Or(rolling.MaxUnavailable, new(intstr.FromString(defaultBound)))}
}

func (deployment) ToNative(w v1.Workload) Native {
	spec := &w.(*v1.FleetDeployment).Spec
	return &appsv1.Deployment{TypeMeta: nativeType(Deployment), Spec: appsv1.DeploymentSpec{
		Selector:                spec.Selector,
		MinReadySeconds:         spec.MinReadySeconds,
		RevisionHistoryLimit:    spec.RevisionHistoryLimit,
		Strategy:                spec.Strategy,
		ProgressDeadlineSeconds: spec.ProgressDeadlineSeconds,
	}}
}

// SetScale spells out Kubernetes' defaults. An apply clears only what it owned, and a member refuses a change to
// Recreate while a defaulted rollingUpdate remains.
func (deployment) SetScale(manifest map[string]any, of Native, scale Scale) {
	strategy := jsontree.EnsureMap(manifest, "spec", "strategy")
	switch of.(*appsv1.Deployment).Spec.Strategy.Type {
	case appsv1.RecreateDeploymentStrategyType:
		delete(strategy, "rollingUpdate")
		return
	case "":
		strategy["type"] = string(appsv1.RollingUpdateDeploymentStrategyType)
	}
	rolling := jsontree.EnsureMap(strategy, "rollingUpdate")
	for _, bound := range []string{"maxSurge", "maxUnavailable"} {
		if rolling[bound] == nil {
			rolling[bound] = defaultBound
		}
	}
	if scale.MaxUnavailable > 0 {
		rolling["maxUnavailable"] = int64(scale.MaxUnavailable)
	}
}

func (deployment) State(native Native) State {
	d := native.(*appsv1.Deployment)
	state := State{
		Replicas:  ptr.Deref(d.Spec.Replicas, 1),
		Observed:  d.Status.ObservedGeneration >= d.Generation,
		Total:     d.Status.Replicas,
		Ready:     d.Status.ReadyReplicas,
		Available: d.Status.AvailableReplicas,
		Updated:   d.Status.UpdatedReplicas,
	}
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure {
			state.readReplicaFailure(c.Status, c.Reason, c.Message, c.LastTransitionTime)
		}
	}
	return state
}
