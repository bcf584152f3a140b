package migration

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// mark is the label, the finalizer and the scheduling gate of a move under way.
	mark = "shoal.dev/migration"

	annotationSnapshotPolicy = "snapshotPolicy"
	annotationSnapshotPath   = "snapshotPath"
)

// networkAnnotations are where well-known network plugins note a pod's place on its node.
var networkAnnotations = []string{
	"cni.projectcalico.org/containerID", "cni.projectcalico.org/podIP", "cni.projectcalico.org/podIPs",
	"k8s.ovn.org/pod-networks", "k8s.v1.cni.cncf.io/network-status", "vpc.amazonaws.com/pod-eni",
}

// likeness returns a pod to create in place of this one, without what its node or an earlier move gave it.
func likeness(pod *corev1.Pod, o *owner) *corev1.Pod {
	pod = pod.DeepCopy()
	like := &corev1.Pod{Spec: pod.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: pod.Name, GenerateName: pod.GenerateName, Labels: pod.Labels, Annotations: pod.Annotations,
		OwnerReferences: slices.DeleteFunc(pod.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.Controller != nil && *ref.Controller }),
	}}
	like.Spec.NodeName, like.Spec.EphemeralContainers, like.Spec.Overhead = "", nil, nil
	like.Spec.Priority, like.Spec.PreemptionPolicy = nil, nil
	for _, key := range networkAnnotations {
		delete(like.Annotations, key)
	}
	// The member copies these from the node when it binds a pod.
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if o != nil && o.template.Labels[key] == "" {
			delete(like.Labels, key)
		}
	}
	if pinOf(pod) != "" && (o == nil || pinOf(&corev1.Pod{Spec: o.template.Spec}) == "") {
		unpin(like)
		delete(like.Annotations, annotationSnapshotPolicy)
		delete(like.Annotations, annotationSnapshotPath)
	}
	return like
}

// surgeName looks like a name that the pod's owner might have given, and is the same after a restart.
func surgeName(m *v1.Migration, original *corev1.Pod) string {
	base := original.GenerateName
	if base == "" {
		base = original.Name + "-"
	}
	return fmt.Sprintf("%.56s%.3x", base, sha256.Sum256([]byte(m.UID)))
}

// surgePod returns a replacement that runs beside the original, and that the owner does not count until handOver.
func surgePod(m *v1.Migration, original *corev1.Pod, o *owner) *corev1.Pod {
	var pod *corev1.Pod
	if o == nil {
		pod = likeness(original, nil)
		if pod.GenerateName == "" {
			pod.GenerateName = original.Name + "-" // So that the name does not grow with each move.
		}
	} else {
		template := o.template.DeepCopy()
		pod = &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{Namespace: original.Namespace,
			GenerateName: o.Name + "-", Labels: template.Labels, Annotations: template.Annotations, Finalizers: template.Finalizers}}
		pod.Spec.NodeName = ""
		if o.Deployment != "" && o.selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] != "" {
			delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		} else {
			// Any other label may be one that Services and network policies go by.
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: original.Name, UID: original.UID, Controller: new(true)}}
		}
	}
	pod.Name = m.Status.Pod.Replacement
	metav1.SetMetaDataLabel(&pod.ObjectMeta, mark, string(m.UID))
	aim(pod, m)
	return pod
}

// handOver lets the owner adopt a surgePod.
func handOver(pod *corev1.Pod, o *owner) {
	delete(pod.Labels, mark)
	if o != nil {
		maps.Copy(pod.Labels, o.selector.MatchLabels)
		pod.OwnerReferences = nil
	}
}
