package migration

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/internal/podstatus"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// mark is the label, the finalizer and the scheduling gate of a move under way.
	mark = "shoal.dev/migration"

	annotationSnapshotPolicy = "snapshotPolicy"
	annotationSnapshotPath   = "snapshotPath"
)

var cordonToleration = corev1.Toleration{Key: cordon.Key, Operator: corev1.TolerationOpExists, Effect: cordon.Effect}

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

// aim sends a pod to the move's target.
func aim(pod *corev1.Pod, m *v1.Migration) {
	pin(pod, m.Spec.To.Node)
	if path := m.Spec.RestoreFrom; path != "" {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, annotationSnapshotPolicy, "restore")
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, annotationSnapshotPath, path)
	}
}

// aimBack sends a pod to the node that the original ran on, even if cordoned. If that cannot take it, any node may.
func aimBack(pod *corev1.Pod, origin node) {
	if origin.Node == nil {
		return
	}
	back := pod.DeepCopy()
	if pin(back, origin.Name); origin.Spec.Unschedulable {
		back.Spec.Tolerations = append(back.Spec.Tolerations, cordonToleration)
	}
	if origin.whyUnfit(back) == "" {
		*pod = *back
	}
}

// pin uses affinity, for a pod with a nodeName would skip the scheduler's checks.
func pin(pod *corev1.Pod, node string) {
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	if pod.Spec.Affinity.NodeAffinity == nil {
		pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	if len(termsOf(pod)) == 0 {
		pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}}
	}
	terms := termsOf(pod)
	for i := range terms {
		terms[i].MatchFields = append(terms[i].MatchFields,
			corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}})
	}
}

func unpin(pod *corev1.Pod) {
	terms := termsOf(pod)
	for i := range terms {
		terms[i].MatchFields = terms[i].MatchFields[:len(terms[i].MatchFields)-1]
		if len(terms[i].MatchFields)+len(terms[i].MatchExpressions) == 0 {
			pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
		}
	}
	if last := len(pod.Spec.Tolerations) - 1; last >= 0 && pod.Spec.Tolerations[last] == cordonToleration {
		pod.Spec.Tolerations = pod.Spec.Tolerations[:last]
	}
}

// pinOf returns the node that pin has named, if it has.
func pinOf(pod *corev1.Pod) (node string) {
	for _, term := range termsOf(pod) {
		if len(term.MatchFields) == 0 {
			return ""
		}
		last := term.MatchFields[len(term.MatchFields)-1]
		if last.Operator != corev1.NodeSelectorOpIn || len(last.Values) != 1 || node != "" && node != last.Values[0] {
			return ""
		}
		node = last.Values[0]
	}
	return node
}

func termsOf(pod *corev1.Pod) []corev1.NodeSelectorTerm {
	a := pod.Spec.Affinity
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

func controlledBy(pod *corev1.Pod, uid types.UID) bool {
	ref := metav1.GetControllerOfNoCopy(pod)
	return ref != nil && ref.UID == uid
}

func marked(pod *corev1.Pod) bool { return pod != nil && pod.Labels[mark] != "" }

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// active is true for a pod that its owner counts.
func active(pod *corev1.Pod) bool { return pod != nil && pod.DeletionTimestamp == nil && !ended(pod) }

func ready(pod *corev1.Pod) bool {
	return active(pod) && podstatus.Ready(pod)
}

// trouble says why a pod is not Ready, after a colon. A container's own messages are left out, as they may hold anything.
func trouble(pod *corev1.Pod) string {
	if c := podstatus.Condition(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse && c.Message != "" {
		why, _, _ := strings.Cut(c.Message, " preemption:")
		return ": " + why
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.State.Waiting != nil && c.State.Waiting.Reason != "" {
			return fmt.Sprintf(": container %s is in %s", c.Name, c.State.Waiting.Reason)
		}
	}
	if pod.Status.Reason != "" {
		return ": " + pod.Status.Reason
	}
	return ""
}
