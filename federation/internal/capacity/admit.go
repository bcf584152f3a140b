package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

type priorityClass struct {
	Value                 int32
	Default, NeverPreempt bool
}

func newPriorityClass(c *schedulingv1.PriorityClass) priorityClass {
	return priorityClass{c.Value, c.GlobalDefault, isNever(c.PreemptionPolicy)}
}

func isNever(policy *corev1.PreemptionPolicy) bool {
	return policy != nil && *policy == corev1.PreemptNever
}

type runtimeClass struct {
	Overhead   corev1.ResourceList
	Scheduling nodev1.Scheduling
}

func newRuntimeClass(c *nodev1.RuntimeClass) runtimeClass {
	var digest runtimeClass
	if c.Overhead != nil {
		digest.Overhead = c.Overhead.PodFixed.DeepCopy()
	}
	if c.Scheduling != nil {
		c.Scheduling.DeepCopyInto(&digest.Scheduling)
	}
	return digest
}

// demand is a shape as one member's admission leaves it. It is never modified.
type demand struct {
	*footprint
	shape      *PodRequirements
	spec       *corev1.PodSpec
	filter     *nodeFilter
	mayPreempt bool
	// refusal says why the member would not create the pod at all, and unknown why that cannot be told.
	refusal, unknown string
}

func (d *demand) preempts(f *footprint) bool {
	return d.mayPreempt && f.yields() && f.priority < d.priority
}

// Priority returns the priority that the member would give to pods of this shape, or 0 if that cannot be told.
func (l *Cache) Priority(s *PodRequirements) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.priorityClassOf(s).digest.Value
}

// priorityClassOf returns the zero entry if there is none.
func (l *Cache) priorityClassOf(s *PodRequirements) (class entry[priorityClass]) {
	for _, e := range l.priorityClasses[""] {
		if e.name == s.spec.PriorityClassName {
			return e
		}
		if s.spec.PriorityClassName == "" && e.digest.Default && (class.name == "" || e.digest.Value < class.digest.Value) {
			class = e
		}
	}
	return class
}

// admit does to a shape what the member's admission plugins would do to its pods.
func (l *Cache) admit(s *PodRequirements) *demand {
	class, ranges := l.priorityClassOf(s), l.limitRanges[s.namespace]
	d := &demand{footprint: s.footprint, shape: s, spec: &s.spec, filter: s.filter}
	d.mayPreempt = !class.digest.NeverPreempt && !isNever(s.spec.PreemptionPolicy)
	if name := s.spec.PriorityClassName; name != "" {
		d.unknown = l.whyUnknown(priorityClassFeed)
		if class.name == "" {
			d.refusal = fmt.Sprintf("priority class %s does not exist", name)
		}
	}
	if class.name == "" && len(ranges) == 0 && s.spec.RuntimeClassName == nil {
		return d
	}

	pod := s.pod()
	pod.Spec.PriorityClassName, pod.Spec.Priority = class.name, &class.digest.Value
	if len(ranges) > 0 {
		d.refusal = cmp.Or(d.refusal, applyLimitRanges(pod, ranges))
	}
	if s.spec.RuntimeClassName != nil {
		d.unknown = cmp.Or(d.unknown, l.whyUnknown(runtimeClassFeed))
		d.refusal = cmp.Or(d.refusal, l.applyRuntimeClass(&pod.Spec))
		d.filter = newNodeFilter(&pod.Spec)
	}
	d.spec, d.footprint = &pod.Spec, newFootprint(pod)
	return d
}

func (l *Cache) applyRuntimeClass(spec *corev1.PodSpec) (refusal string) {
	name := *spec.RuntimeClassName
	i, found := l.runtimeClasses.find("", name)
	if !found {
		return fmt.Sprintf("runtime class %s does not exist", name)
	}
	class := l.runtimeClasses[""][i].digest
	selector := map[string]string{}
	maps.Copy(selector, class.Scheduling.NodeSelector)
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		if value, found := selector[key]; found && value != spec.NodeSelector[key] {
			return fmt.Sprintf("runtime class %s needs nodes with %s=%s, which the node selector contradicts", name, key, value)
		}
		selector[key] = spec.NodeSelector[key]
	}
	spec.Overhead, spec.NodeSelector = class.Overhead, selector
	spec.Tolerations = slices.Concat(spec.Tolerations, class.Scheduling.Tolerations)
	return ""
}

func applyLimitRanges(pod *corev1.Pod, ranges []entry[[]corev1.LimitRangeItem]) (refusal string) {
	pod.Spec.InitContainers, pod.Spec.Containers = slices.Clone(pod.Spec.InitContainers), slices.Clone(pod.Spec.Containers)
	for _, r := range ranges {
		// Within a LimitRange the last default wins.
		for _, item := range slices.Backward(r.digest) {
			if item.Type != corev1.LimitTypeContainer {
				continue
			}
			for c := range allContainers(&pod.Spec) {
				c.Resources.Limits = withDefaults(c.Resources.Limits, item.Default)
				c.Resources.Requests = withDefaults(c.Resources.Requests, item.DefaultRequest)
			}
		}
	}
	for _, r := range ranges {
		for i := range r.digest {
			if broken := brokenLimit(pod, &r.digest[i]); broken != "" {
				return fmt.Sprintf("limit range %s %s", r.name, broken)
			}
		}
	}
	return ""
}

func brokenLimit(pod *corev1.Pod, item *corev1.LimitRangeItem) string {
	if item.Type == corev1.LimitTypePod {
		options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
		return brokenBy(item, "pod", resourcehelper.PodRequests(pod, options), resourcehelper.PodLimits(pod, options))
	}
	if item.Type != corev1.LimitTypeContainer {
		return ""
	}
	for c := range allContainers(&pod.Spec) {
		if broken := brokenBy(item, "container", c.Resources.Requests, c.Resources.Limits); broken != "" {
			return broken
		}
		for _, name := range sortedNames(item.Default) {
			if request, limit := c.Resources.Requests[name], c.Resources.Limits[name]; request.Cmp(limit) > 0 {
				return fmt.Sprintf("gives container %s a %s limit of %s, below its request", c.Name, name, &limit)
			}
		}
	}
	return ""
}

func brokenBy(item *corev1.LimitRangeItem, unit string, requests, limits corev1.ResourceList) string {
	for _, name := range sortedNames(item.Min) {
		least := item.Min[name]
		limit, limited := limits[name]
		if request, found := requests[name]; !found || request.Cmp(least) < 0 || limited && limit.Cmp(least) < 0 {
			return fmt.Sprintf("needs a %s request of at least %s per %s", name, &least, unit)
		}
	}
	for _, name := range sortedNames(item.Max) {
		most, request := item.Max[name], requests[name]
		if limit, found := limits[name]; !found || limit.Cmp(most) > 0 || request.Cmp(most) > 0 {
			return fmt.Sprintf("needs a %s limit of at most %s per %s", name, &most, unit)
		}
	}
	for _, name := range sortedNames(item.MaxLimitRequestRatio) {
		ratio, request, limit := item.MaxLimitRequestRatio[name], requests[name], limits[name]
		if request.IsZero() || limit.IsZero() ||
			float64(valueOf(name, limit))/float64(valueOf(name, request))*1000 > float64(ratio.MilliValue()) {
			return fmt.Sprintf("needs a %s limit of at most %g times the request per %s", name, float64(ratio.MilliValue())/1000, unit)
		}
	}
	return ""
}

func sortedNames(list corev1.ResourceList) []corev1.ResourceName {
	return slices.Sorted(maps.Keys(list))
}
