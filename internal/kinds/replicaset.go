package kinds

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

type replicaSet struct{}

func (replicaSet) New() v1.Workload                      { return &v1.FleetReplicaSet{} }
func (replicaSet) NewList() List                         { return &v1.FleetReplicaSetList{} }
func (replicaSet) NewNative() Native                     { return &appsv1.ReplicaSet{} }
func (replicaSet) ShallowCopy(w v1.Workload) v1.Workload { return new(*w.(*v1.FleetReplicaSet)) }

func (replicaSet) Selector(native Native) *metav1.LabelSelector {
	return native.(*appsv1.ReplicaSet).Spec.Selector
}

func (replicaSet) Template(native Native) *corev1.PodTemplateSpec {
	return &native.(*appsv1.ReplicaSet).Spec.Template
}

func (replicaSet) Strategy(v1.Workload) Strategy { return Strategy{} }

func (replicaSet) ToNative(w v1.Workload) Native {
	spec := w.WorkloadSpec()
	return &appsv1.ReplicaSet{TypeMeta: nativeType(ReplicaSet), Spec: appsv1.ReplicaSetSpec{
		Selector:        spec.Selector,
		MinReadySeconds: spec.MinReadySeconds,
	}}
}

func (replicaSet) SetScale(map[string]any, Native, Scale) {}

func (replicaSet) State(native Native) State {
	set := native.(*appsv1.ReplicaSet)
	state := State{
		Replicas:  ptr.Deref(set.Spec.Replicas, 1),
		Observed:  set.Status.ObservedGeneration >= set.Generation,
		Total:     set.Status.Replicas,
		Ready:     set.Status.ReadyReplicas,
		Available: set.Status.AvailableReplicas,
		Updated:   set.Status.Replicas,
	}
	for _, c := range set.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure {
			state.readReplicaFailure(c.Status, c.Reason, c.Message, c.LastTransitionTime)
		}
	}
	return state
}
