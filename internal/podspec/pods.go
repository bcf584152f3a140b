package podspec

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Pods describes what ties the pods of one workload to other objects.
type Pods struct {
	// Labels are what a ServiceSelector is matched against. They may share memory with the template.
	Labels map[string]string
	// References includes the governing Service of a StatefulSet.
	References []Reference
}

// PodsOf describes the pods that a workload, or a native object, makes from a template.
func PodsOf(owner metav1.Object, template *corev1.PodTemplateSpec) Pods {
	switch set := owner.(type) {
	case *appsv1.StatefulSet:
		return statefulSetPods(set.Name, set.Spec.ServiceName, set.Spec.VolumeClaimTemplates, template)
	case *v1.FleetStatefulSet:
		return statefulSetPods(set.Name, set.Spec.ServiceName, set.Spec.VolumeClaimTemplates, template)
	}
	return Pods{Labels: template.Labels, References: References(&template.Spec)}
}

func statefulSetPods(name, serviceName string, claims []corev1.PersistentVolumeClaim, template *corev1.PodTemplateSpec) Pods {
	// A volume claim template replaces the pod's volume of the same name, so that volume refers to nothing.
	spec := template.Spec
	spec.Volumes = slices.DeleteFunc(slices.Clone(spec.Volumes), func(volume corev1.Volume) bool {
		return slices.ContainsFunc(claims, func(claim corev1.PersistentVolumeClaim) bool { return claim.Name == volume.Name })
	})
	refs := referenceList(References(&spec))
	refs.add(serviceKind, serviceName, nil)
	return Pods{Labels: StatefulSetLabels(name, template.Labels), References: refs}
}

// StatefulSetLabels returns the labels of a StatefulSet's template, with the set's name standing for its pods' names.
func StatefulSetLabels(name string, template map[string]string) map[string]string {
	labels := map[string]string{appsv1.StatefulSetPodNameLabel: name}
	maps.Copy(labels, template)
	return labels
}

// ServiceSelector is a Service's selector, in a form that selects whole workloads.
type ServiceSelector map[string]string

// NewServiceSelector converts a Service's spec.selector. A Service for one pod of a StatefulSet, such as db-0, selects
// the whole set, because that pod may run in any of the set's members.
func NewServiceSelector(selector map[string]string) ServiceSelector {
	s := ServiceSelector(maps.Clone(selector))
	delete(s, appsv1.PodIndexLabel)
	if pod := s[appsv1.StatefulSetPodNameLabel]; strings.Contains(pod, "-") {
		s[appsv1.StatefulSetPodNameLabel] = pod[:strings.LastIndex(pod, "-")]
	}
	return s
}

// Selects reports whether the Service selects pods with these Pods.Labels. An empty selector selects none.
func (s ServiceSelector) Selects(labels map[string]string) bool {
	for key, want := range s {
		if got, set := labels[key]; !set || got != want {
			return false
		}
	}
	return len(s) > 0
}

// Required returns the objects without which the pods of a template do not start, and that Shoal copies from the host.
// Pull secrets are not among them, because a public image needs none.
func Required(w v1.Workload, template corev1.PodTemplateSpec) (required []Reference) {
	template.Spec.ImagePullSecrets = nil
	for _, r := range PodsOf(w, &template).References {
		isLocal := slices.ContainsFunc(w.WorkloadSpec().Dependencies.Local, func(o v1.ObjectRef) bool { return o.Kind == r.Kind && o.Name == r.Name })
		if r.Group == "" && !r.Optional && r.GroupKind != serviceKind && !isLocal && !CreatedByKubernetes(r.GroupKind, r.Name) && !slices.Contains(required, r) {
			required = append(required, r)
		}
	}
	return required
}
