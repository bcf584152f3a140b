package framework

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Image is an image whose pods turn Ready at once.
const Image = "example.com/web:1"

// Spec describes pods labelled app=name, with one container, web, that requests 100m of CPU.
func Spec(name string, replicas int32) v1.WorkloadSpec {
	return v1.WorkloadSpec{
		Replicas: &replicas,
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name: "web", Image: Image,
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
			}}},
		},
	}
}

// Deployment returns a FleetDeployment of Spec.
func Deployment(namespace, name string, replicas int32) *v1.FleetDeployment {
	return &v1.FleetDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: v1.FleetDeploymentSpec{WorkloadSpec: Spec(name, replicas)}}
}

// ReplicaSet returns a FleetReplicaSet of Spec.
func ReplicaSet(namespace, name string, replicas int32) *v1.FleetReplicaSet {
	return &v1.FleetReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: v1.FleetReplicaSetSpec{WorkloadSpec: Spec(name, replicas)}}
}

// StatefulSet returns a FleetStatefulSet of Spec, whose pods each have a claim named data.
func StatefulSet(namespace, name string, replicas int32) *v1.FleetStatefulSet {
	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
	return &v1.FleetStatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: v1.FleetStatefulSetSpec{WorkloadSpec: Spec(name, replicas), VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claim}}}
}

// Weighted returns a placement entry.
func Weighted(member string, weight int32) v1.ClusterEntry {
	return v1.ClusterEntry{Name: member, Weight: &weight}
}

// On returns entries of equal weight.
func On(members ...string) []v1.ClusterEntry {
	entries := make([]v1.ClusterEntry, len(members))
	for i, name := range members {
		entries[i].Name = name
	}
	return entries
}
