package kinds

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

type statefulSet struct{}

func (statefulSet) New() v1.Workload                      { return &v1.FleetStatefulSet{} }
func (statefulSet) NewList() List                         { return &v1.FleetStatefulSetList{} }
func (statefulSet) NewNative() Native                     { return &appsv1.StatefulSet{} }
func (statefulSet) ShallowCopy(w v1.Workload) v1.Workload { return new(*w.(*v1.FleetStatefulSet)) }

func (statefulSet) Selector(native Native) *metav1.LabelSelector {
	return native.(*appsv1.StatefulSet).Spec.Selector
}

func (statefulSet) Template(native Native) *corev1.PodTemplateSpec {
	return &native.(*appsv1.StatefulSet).Spec.Template
}

func (statefulSet) Strategy(w v1.Workload) Strategy {
	spec := &w.(*v1.FleetStatefulSet).Spec
	return Strategy{
		ReplacesPods: spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType,
		Ordinals: &Ordinals{
			Start:         int(firstOrdinal(spec.Ordinals)),
			Partition:     int(partition(spec.UpdateStrategy)),
			Ordered:       spec.PodManagementPolicy != appsv1.ParallelPodManagement,
			DeletesClaims: deletesClaims(spec.PersistentVolumeClaimRetentionPolicy),
		},
	}
}

func (statefulSet) ToNative(w v1.Workload) Native {
	spec := &w.(*v1.FleetStatefulSet).Spec
	return &appsv1.StatefulSet{TypeMeta: nativeType(StatefulSet), Spec: appsv1.StatefulSetSpec{
		Selector:                             spec.Selector,
		MinReadySeconds:                      spec.MinReadySeconds,
		RevisionHistoryLimit:                 spec.RevisionHistoryLimit,
		ServiceName:                          spec.ServiceName,
		VolumeClaimTemplates:                 spec.VolumeClaimTemplates,
		PodManagementPolicy:                  spec.PodManagementPolicy,
		UpdateStrategy:                       appsv1.StatefulSetUpdateStrategy{Type: spec.UpdateStrategy.Type},
		PersistentVolumeClaimRetentionPolicy: spec.PersistentVolumeClaimRetentionPolicy,
	}}
}

func (statefulSet) SetScale(manifest map[string]any, of Native, scale Scale) {
	spec := jsontree.EnsureMap(manifest, "spec")
	jsontree.EnsureMap(spec, "ordinals")["start"] = int64(scale.FirstOrdinal)
	if of.(*appsv1.StatefulSet).Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
		jsontree.EnsureMap(spec, "updateStrategy")["type"] = string(appsv1.RollingUpdateStatefulSetStrategyType)
		jsontree.EnsureMap(spec, "updateStrategy", "rollingUpdate")["partition"] = int64(scale.Partition)
	}
	if scale.KeepClaims {
		retention := jsontree.EnsureMap(spec, "persistentVolumeClaimRetentionPolicy")
		retention["whenScaled"] = string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
		retention["whenDeleted"] = string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	}
}

func (statefulSet) State(native Native) State {
	set := native.(*appsv1.StatefulSet)
	return State{
		Replicas:           ptr.Deref(set.Spec.Replicas, 1),
		Observed:           set.Status.ObservedGeneration >= set.Generation,
		Total:              set.Status.Replicas,
		Ready:              set.Status.ReadyReplicas,
		Available:          set.Status.AvailableReplicas,
		Updated:            set.Status.UpdatedReplicas,
		FirstOrdinal:       firstOrdinal(set.Spec.Ordinals),
		Partition:          partition(set.Spec.UpdateStrategy),
		KeepsClaims:        !deletesClaims(set.Spec.PersistentVolumeClaimRetentionPolicy),
		CurrentPodRevision: set.Status.CurrentRevision,
		UpdatePodRevision:  set.Status.UpdateRevision,
	}
}

func firstOrdinal(ordinals *appsv1.StatefulSetOrdinals) int32 {
	return ptr.Deref(ordinals, appsv1.StatefulSetOrdinals{}).Start
}

func partition(strategy appsv1.StatefulSetUpdateStrategy) int32 {
	if strategy.RollingUpdate == nil {
		return 0
	}
	return ptr.Deref(strategy.RollingUpdate.Partition, 0)
}

func deletesClaims(policy *appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy) bool {
	const deletes = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	return policy != nil && (policy.WhenScaled == deletes || policy.WhenDeleted == deletes)
}
