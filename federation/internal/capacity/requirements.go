package capacity

import (
	"crypto/sha256"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// PodRequirements is what scheduling and quota need of a pod template. It is never modified, and serves any member.
type PodRequirements struct {
	namespace string
	// key is equal for equal requirements.
	key string
	// spec is stripped, and has the API server's defaults for a pod.
	spec   corev1.PodSpec
	labels map[string]string
	// podResources and filter are valid in a member whose admission adds nothing.
	podResources *podResources
	filter       *nodeFilter
	// antiAffinityKeys lists the topology keys whose domains can each hold only one of these pods.
	antiAffinityKeys []string
}

// NewPodRequirements summarizes a template, which it neither changes nor retains.
func NewPodRequirements(namespace string, t *corev1.PodTemplateSpec) *PodRequirements {
	r := &PodRequirements{namespace: namespace, spec: strip(&t.Spec), antiAffinityKeys: selfAntiAffinityKeys(namespace, t)}
	if _, found := t.Labels[v1.LabelStandbyFor]; found {
		r.labels = map[string]string{v1.LabelStandbyFor: ""}
	}
	pod := r.pod()
	defaultPod(pod)
	r.spec = pod.Spec
	r.podResources, r.filter = newPodResources(pod), newNodeFilter(&pod.Spec)
	r.key = hashOf(&r.spec, append([]string{namespace, r.podResources.key}, r.antiAffinityKeys...)...)
	return r
}

// pod returns a pod that shares its maps and slices with r.
func (r *PodRequirements) pod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: r.labels}, Spec: r.spec}
}

func hashOf(spec *corev1.PodSpec, more ...string) string {
	encoded, _ := spec.Marshal() // It sorts maps, and has no way to fail.
	for _, text := range more {
		encoded = append(append(encoded, 0), text...)
	}
	sum := sha256.Sum256(encoded)
	return string(sum[:16])
}

func strip(spec *corev1.PodSpec) corev1.PodSpec {
	stripAll := func(containers []corev1.Container) []corev1.Container {
		var stripped []corev1.Container
		for i := range containers {
			c := &containers[i]
			stripped = append(stripped, corev1.Container{Name: c.Name, Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy})
		}
		return stripped
	}
	return *(&corev1.PodSpec{
		InitContainers:        stripAll(spec.InitContainers),
		Containers:            stripAll(spec.Containers),
		Resources:             spec.Resources,
		Overhead:              spec.Overhead,
		NodeName:              spec.NodeName,
		NodeSelector:          spec.NodeSelector,
		Affinity:              spec.Affinity,
		Tolerations:           spec.Tolerations,
		HostNetwork:           spec.HostNetwork,
		ActiveDeadlineSeconds: spec.ActiveDeadlineSeconds,
		PriorityClassName:     spec.PriorityClassName,
		PreemptionPolicy:      spec.PreemptionPolicy,
		RuntimeClassName:      spec.RuntimeClassName,
	}).DeepCopy()
}

// defaultPod applies the defaults that the API server gives to pods but not to templates.
func defaultPod(pod *corev1.Pod) {
	for c := range allContainers(&pod.Spec) {
		c.Resources.Requests = withDefaults(c.Resources.Requests, c.Resources.Limits)
		for i := range c.Ports {
			if port := &c.Ports[i]; pod.Spec.HostNetwork && port.HostPort == 0 {
				port.HostPort = port.ContainerPort
			}
		}
	}
	if podLevel := pod.Spec.Resources; podLevel != nil && len(podLevel.Limits) > 0 {
		// Huge pages cannot be overcommitted, so their request is always the limit.
		sums := resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{})
		maps.DeleteFunc(sums, func(name corev1.ResourceName, _ quantity) bool {
			return name != corev1.ResourceCPU && name != corev1.ResourceMemory
		})
		podLevel.Requests = withDefaults(withDefaults(podLevel.Requests, sums), podLevel.Limits)
	}
}

// withDefaults changes neither list.
func withDefaults(list, defaults corev1.ResourceList) corev1.ResourceList {
	if len(defaults) == 0 {
		return list
	}
	merged := maps.Clone(defaults)
	maps.Copy(merged, list)
	return merged
}

// selfAntiAffinityKeys returns the topology keys of the required anti-affinity terms that select the template's own pods.
func selfAntiAffinityKeys(namespace string, t *corev1.PodTemplateSpec) []string {
	if t.Spec.Affinity == nil || t.Spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	selects := func(selector *metav1.LabelSelector, set labels.Set) bool {
		compiled, err := metav1.LabelSelectorAsSelector(selector)
		return err == nil && compiled.Matches(set)
	}
	var keys []string
	for _, term := range t.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		ownNamespace := len(term.Namespaces) == 0 && term.NamespaceSelector == nil || slices.Contains(term.Namespaces, namespace) ||
			selects(term.NamespaceSelector, labels.Set{corev1.LabelMetadataName: namespace})
		excludesOwnPods := slices.ContainsFunc(term.MismatchLabelKeys, labels.Set(t.Labels).Has)
		if ownNamespace && !excludesOwnPods && selects(term.LabelSelector, t.Labels) {
			keys = append(keys, term.TopologyKey)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
