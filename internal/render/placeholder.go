package render

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/resource"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	pauseImage = "registry.k8s.io/pause:3.10"
	// pauseUser is the image's own user. The pods do not ask for it, because OpenShift refuses a fixed user.
	pauseUser = 65535
)

// PlaceholderName names the ReplicaSet of a workload's placeholders.
func PlaceholderName(w v1.Workload) string {
	return derivedName(w.GetName(), "-standby-", w.WorkloadKind())
}

// Placeholders returns a ReplicaSet of pods that do nothing but hold the room that the base's pods would take.
func Placeholders(w v1.Workload, base *Base, replicas int32) Manifest {
	uid := string(w.GetUID())
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{v1.LabelStandbyFor: uid}}
	pod := placeholderPod(base.Template(), selector)
	for _, registry := range base.registries {
		setRegistry(&pod, registry)
	}
	m := Manifest(setFields(&appsv1.ReplicaSet{
		TypeMeta: metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: kinds.ReplicaSet},
		ObjectMeta: metav1.ObjectMeta{
			Name:        PlaceholderName(w),
			Namespace:   w.GetNamespace(),
			Labels:      map[string]string{v1.LabelManaged: "true", v1.LabelStandbyFor: uid},
			Annotations: map[string]string{v1.AnnotationHostUID: uid},
		},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &replicas,
			Selector: selector,
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: pod},
		},
	}))
	// The digest includes the user, so that it is the one that the first release wrote for the same placeholders.
	jsontree.EnsureMap(m, "metadata", "annotations")[v1.AnnotationIntent] = Digest(m) + IntentSuffix
	delete(jsontree.EnsureMap(m, "spec", "template", "spec", "securityContext"), "runAsUser")
	return m
}

func placeholderPod(template *corev1.PodTemplateSpec, placeholders *metav1.LabelSelector) corev1.PodSpec {
	return corev1.PodSpec{
		Containers: []corev1.Container{{
			Name:      "placeholder",
			Image:     pauseImage,
			Resources: effectiveResources(&template.Spec),
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false),
				ReadOnlyRootFilesystem:   new(true),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			RunAsUser:      new(int64(pauseUser)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Affinity:                      placeholderAffinity(template, placeholders),
		NodeSelector:                  template.Spec.NodeSelector,
		Tolerations:                   template.Spec.Tolerations,
		RuntimeClassName:              template.Spec.RuntimeClassName,
		SchedulerName:                 template.Spec.SchedulerName,
		ImagePullSecrets:              template.Spec.ImagePullSecrets,
		PriorityClassName:             v1.StandbyPriorityClass,
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		TerminationGracePeriodSeconds: new(int64(0)),
	}
}

func placeholderAffinity(template *corev1.PodTemplateSpec, placeholders *metav1.LabelSelector) *corev1.Affinity {
	own := template.Spec.Affinity
	if own == nil {
		return nil
	}
	affinity := &corev1.Affinity{NodeAffinity: own.NodeAffinity}
	onePerNode := func(term corev1.PodAffinityTerm) bool {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		return err == nil && term.TopologyKey == corev1.LabelHostname && selector.Matches(labels.Set(template.Labels))
	}
	if anti := own.PodAntiAffinity; anti != nil && slices.ContainsFunc(anti.RequiredDuringSchedulingIgnoredDuringExecution, onePerNode) {
		affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{LabelSelector: placeholders, TopologyKey: corev1.LabelHostname},
			},
		}
	}
	return affinity
}

// effectiveResources gives one container what the whole pod takes. Admission adds the runtime class's overhead to both.
func effectiveResources(spec *corev1.PodSpec) corev1.ResourceRequirements {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			own := &containers[i].Resources
			own.Requests = withDefaults(own.Requests, own.Limits)
		}
	}
	options := resource.PodResourcesOptions{ExcludeOverhead: true}
	requests, limits := resource.PodRequests(pod, options), resource.PodLimits(pod, options)
	if pod.Spec.Resources != nil {
		requests = withDefaults(requests, pod.Spec.Resources.Limits)
	}
	for name, limit := range limits {
		// Where only some containers have a limit, the sum of the limits can be the smaller.
		if request := requests[name]; limit.Cmp(request) < 0 {
			limits[name] = request
		}
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}
}

// withDefaults does for a template what the API server does for a pod: a limit without a request is the request too.
func withDefaults(requests, limits corev1.ResourceList) corev1.ResourceList {
	all := corev1.ResourceList{}
	maps.Copy(all, limits)
	maps.Copy(all, requests)
	return all
}
