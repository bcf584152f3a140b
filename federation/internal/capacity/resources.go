package capacity

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// podResources is what one pod takes from a node and from quotas. It is never modified, and similar pods share one.
type podResources struct {
	// key is equal for equal podResources.
	key string
	// requests includes the pod slot.
	requests, limits amounts
	ports            []hostPort
	priorityClass    string
	priority         int32
	podFlags         podFlags
}

type podFlags uint8

const (
	placeholder podFlags = 1 << iota
	bestEffort
	hasDeadline
	crossNamespaceAffinity
)

type hostPort struct {
	ip       string // empty for all addresses
	protocol corev1.Protocol
	port     int32
}

func (p hostPort) String() string { return fmt.Sprintf("host port %d/%s", p.port, p.protocol) }

// newPodResources takes a pod as admission leaves it.
func newPodResources(pod *corev1.Pod) *podResources {
	options := resourcehelper.PodResourcesOptions{
		UseStatusResources: len(pod.Status.ContainerStatuses) > 0,
		InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}
	requests := resourcehelper.PodRequests(pod, options)
	requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	r := &podResources{
		requests:      newAmounts(requests),
		limits:        newAmounts(resourcehelper.PodLimits(pod, options)),
		ports:         hostPorts(&pod.Spec),
		priorityClass: pod.Spec.PriorityClassName,
		podFlags:      flagsOf(pod),
	}
	if pod.Spec.Priority != nil {
		r.priority = *pod.Spec.Priority
	}
	r.key = r.encode()
	return r
}

func (r *podResources) encode() string {
	key := append(make([]byte, 0, 128), byte(r.podFlags))
	put := func(text string, number int64) { key = binary.AppendVarint(append(append(key, text...), 0), number) }
	put(r.priorityClass, int64(r.priority))
	for _, as := range []amounts{r.requests, r.limits} {
		put("", int64(len(as)))
		for _, a := range as {
			put(string(a.name), a.value)
		}
	}
	for _, p := range r.ports {
		put(string(p.protocol)+p.ip, int64(p.port))
	}
	return string(key)
}

// isPreemptible reports whether the pod's room counts as free for pods that can preempt it.
func (r *podResources) isPreemptible() bool { return r.priority < 0 && r.podFlags&placeholder == 0 }

func (r *podResources) sharesPortWith(other *podResources) bool {
	return slices.ContainsFunc(r.ports, func(a hostPort) bool {
		return slices.ContainsFunc(other.ports, func(b hostPort) bool {
			return a.port == b.port && a.protocol == b.protocol && (a.ip == b.ip || a.ip == "" || b.ip == "")
		})
	})
}

// allContainers yields the init containers, and then the others.
func allContainers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

func hostPorts(spec *corev1.PodSpec) []hostPort {
	var ports []hostPort
	add := func(c *corev1.Container) {
		for _, p := range c.Ports {
			if p.HostIP == "0.0.0.0" {
				p.HostIP = ""
			}
			if p.HostPort > 0 {
				ports = append(ports, hostPort{p.HostIP, cmp.Or(p.Protocol, corev1.ProtocolTCP), p.HostPort})
			}
		}
	}
	for i := range spec.InitContainers {
		if policy := spec.InitContainers[i].RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			add(&spec.InitContainers[i])
		}
	}
	for i := range spec.Containers {
		add(&spec.Containers[i])
	}
	return ports
}

func flagsOf(pod *corev1.Pod) podFlags {
	var t podFlags
	if _, found := pod.Labels[v1.LabelStandbyFor]; found {
		t |= placeholder
	}
	if isBestEffort(pod) {
		t |= bestEffort
	}
	if pod.Spec.ActiveDeadlineSeconds != nil {
		t |= hasDeadline
	}
	if looksAcrossNamespaces(pod.Spec.Affinity) {
		t |= crossNamespaceAffinity
	}
	return t
}

func isBestEffort(pod *corev1.Pod) bool {
	asks := func(r *corev1.ResourceRequirements) bool {
		return !r.Requests.Cpu().IsZero() || !r.Requests.Memory().IsZero() || !r.Limits.Cpu().IsZero() || !r.Limits.Memory().IsZero()
	}
	if resourcehelper.IsPodLevelResourcesSet(pod) {
		return !asks(pod.Spec.Resources)
	}
	for c := range allContainers(&pod.Spec) {
		if asks(&c.Resources) {
			return false
		}
	}
	return true
}

func looksAcrossNamespaces(affinity *corev1.Affinity) bool {
	if affinity == nil {
		return false
	}
	across := func(t corev1.PodAffinityTerm) bool { return len(t.Namespaces) > 0 || t.NamespaceSelector != nil }
	anyAcross := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) bool {
		return slices.ContainsFunc(required, across) ||
			slices.ContainsFunc(preferred, func(t corev1.WeightedPodAffinityTerm) bool { return across(t.PodAffinityTerm) })
	}
	with, against := affinity.PodAffinity, affinity.PodAntiAffinity
	return with != nil && anyAcross(with.RequiredDuringSchedulingIgnoredDuringExecution, with.PreferredDuringSchedulingIgnoredDuringExecution) ||
		against != nil && anyAcross(against.RequiredDuringSchedulingIgnoredDuringExecution, against.PreferredDuringSchedulingIgnoredDuringExecution)
}
