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

// footprint is what one pod takes from a node and from quotas. It is never modified, and like pods share one.
type footprint struct {
	// key is equal for equal footprints.
	key string
	// requests includes the pod slot.
	requests, limits amounts
	ports            []hostPort
	priorityClass    string
	priority         int32
	traits           traits
}

type traits uint8

const (
	placeholder traits = 1 << iota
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

// newFootprint takes a pod as admission leaves it.
func newFootprint(pod *corev1.Pod) *footprint {
	options := resourcehelper.PodResourcesOptions{
		UseStatusResources: len(pod.Status.ContainerStatuses) > 0,
		InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}
	requests := resourcehelper.PodRequests(pod, options)
	requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	f := &footprint{
		requests:      newAmounts(requests),
		limits:        newAmounts(resourcehelper.PodLimits(pod, options)),
		ports:         hostPorts(&pod.Spec),
		priorityClass: pod.Spec.PriorityClassName,
		traits:        traitsOf(pod),
	}
	if pod.Spec.Priority != nil {
		f.priority = *pod.Spec.Priority
	}
	f.key = f.encode()
	return f
}

func (f *footprint) encode() string {
	key := append(make([]byte, 0, 128), byte(f.traits))
	put := func(text string, number int64) { key = binary.AppendVarint(append(append(key, text...), 0), number) }
	put(f.priorityClass, int64(f.priority))
	for _, as := range []amounts{f.requests, f.limits} {
		put("", int64(len(as)))
		for _, a := range as {
			put(string(a.name), a.value)
		}
	}
	for _, p := range f.ports {
		put(string(p.protocol)+p.ip, int64(p.port))
	}
	return string(key)
}

// yields reports whether the pod's room counts as free for pods that can preempt it.
func (f *footprint) yields() bool { return f.priority < 0 && f.traits&placeholder == 0 }

func (f *footprint) sharesPortWith(other *footprint) bool {
	return slices.ContainsFunc(f.ports, func(a hostPort) bool {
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

func traitsOf(pod *corev1.Pod) traits {
	var t traits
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

// tally counts the pods of one footprint.
type tally struct {
	*footprint
	count int64
}

type tallies []tally

func (ts *tallies) add(f *footprint, count int32) {
	i := slices.IndexFunc(*ts, func(t tally) bool { return t.key == f.key })
	if i < 0 {
		i, *ts = len(*ts), append(*ts, tally{footprint: f})
	}
	(*ts)[i].count += int64(count)
	if (*ts)[i].count == 0 {
		*ts = slices.Delete(*ts, i, i+1)
	}
}

// load is what pods and reservations take from a node.
type load struct {
	used vector
	// yielding and listening single out the pods that may be preempted, and those with host ports.
	yielding, listening tallies
}

// addLoad books so many pods, or with a negative count takes them off.
func (l *Cache) addLoad(to *load, f *footprint, count int32) {
	l.addTo(&to.used, f.requests, count)
	if f.yields() {
		to.yielding.add(f, count)
	}
	if len(f.ports) > 0 {
		to.listening.add(f, count)
	}
}

// usedAgainst returns how much of a resource is in use by pods that d cannot preempt.
func (ld *load) usedAgainst(d *demand, name corev1.ResourceName, column int) int64 {
	used := ld.used.at(column)
	for _, t := range ld.yielding {
		if d.preempts(t.footprint) {
			used -= t.count * t.requests.of(name)
		}
	}
	return used
}

func (ld *load) portTaken(d *demand) bool {
	return slices.ContainsFunc(ld.listening, func(t tally) bool { return d.sharesPortWith(t.footprint) && !d.preempts(t.footprint) })
}
