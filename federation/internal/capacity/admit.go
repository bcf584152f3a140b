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
	var summary runtimeClass
	if c.Overhead != nil {
		summary.Overhead = c.Overhead.PodFixed.DeepCopy()
	}
	if c.Scheduling != nil {
		c.Scheduling.DeepCopyInto(&summary.Scheduling)
	}
	return summary
}

// admittedPod is a pod template as one member's admission plugins leave it. It is never modified.
type admittedPod struct {
	*podResources
	requirements *PodRequirements
	spec         *corev1.PodSpec
	filter       *nodeFilter
	mayPreempt   bool
	// refusal says why the member would not create the pod at all, and unknown why that cannot be told.
	refusal, unknown string
}

func (a *admittedPod) preempts(other *podResources) bool {
	return a.mayPreempt && other.isPreemptible() && other.priority < a.priority
}

// Priority returns the priority that the member would give to these pods, or 0 if that cannot be told.
func (c *Cache) Priority(r *PodRequirements) int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.priorityClassOf(r).summary.Value
}

// priorityClassOf returns the zero entry if there is none.
func (c *Cache) priorityClassOf(r *PodRequirements) (class entry[priorityClass]) {
	for _, e := range c.priorityClasses[""] {
		if e.name == r.spec.PriorityClassName {
			return e
		}
		if r.spec.PriorityClassName == "" && e.summary.Default && (class.name == "" || e.summary.Value < class.summary.Value) {
			class = e
		}
	}
	return class
}

// admit applies the member's priority classes, limit ranges and runtime classes, as its admission plugins would.
func (c *Cache) admit(r *PodRequirements) *admittedPod {
	class, ranges := c.priorityClassOf(r), c.limitRanges[r.namespace]
	admitted := &admittedPod{podResources: r.podResources, requirements: r, spec: &r.spec, filter: r.filter}
	admitted.mayPreempt = !class.summary.NeverPreempt && !isNever(r.spec.PreemptionPolicy)
	if name := r.spec.PriorityClassName; name != "" {
		admitted.unknown = c.whyUnknown(priorityClassSource)
		if class.name == "" {
			admitted.refusal = fmt.Sprintf("priority class %s does not exist", name)
		}
	}
	if class.name == "" && len(ranges) == 0 && r.spec.RuntimeClassName == nil {
		return admitted
	}

	pod := r.pod()
	pod.Spec.PriorityClassName, pod.Spec.Priority = class.name, &class.summary.Value
	if len(ranges) > 0 {
		admitted.refusal = cmp.Or(admitted.refusal, applyLimitRanges(pod, ranges))
	}
	if r.spec.RuntimeClassName != nil {
		admitted.unknown = cmp.Or(admitted.unknown, c.whyUnknown(runtimeClassSource))
		admitted.refusal = cmp.Or(admitted.refusal, c.applyRuntimeClass(&pod.Spec))
		admitted.filter = newNodeFilter(&pod.Spec)
	}
	admitted.spec, admitted.podResources = &pod.Spec, newPodResources(pod)
	return admitted
}

func (c *Cache) applyRuntimeClass(spec *corev1.PodSpec) (refusal string) {
	name := *spec.RuntimeClassName
	i, found := c.runtimeClasses.find("", name)
	if !found {
		return fmt.Sprintf("runtime class %s does not exist", name)
	}
	class := c.runtimeClasses[""][i].summary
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
		for _, item := range slices.Backward(r.summary) {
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
		for i := range r.summary {
			if violated := violatedLimit(pod, &r.summary[i]); violated != "" {
				return fmt.Sprintf("limit range %s %s", r.name, violated)
			}
		}
	}
	return ""
}

func violatedLimit(pod *corev1.Pod, item *corev1.LimitRangeItem) string {
	if item.Type == corev1.LimitTypePod {
		options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
		return violation(item, "pod", resourcehelper.PodRequests(pod, options), resourcehelper.PodLimits(pod, options))
	}
	if item.Type != corev1.LimitTypeContainer {
		return ""
	}
	for c := range allContainers(&pod.Spec) {
		if violated := violation(item, "container", c.Resources.Requests, c.Resources.Limits); violated != "" {
			return violated
		}
		for _, name := range sortedNames(item.Default) {
			if request, limit := c.Resources.Requests[name], c.Resources.Limits[name]; request.Cmp(limit) > 0 {
				return fmt.Sprintf("gives container %s a %s limit of %s, below its request", c.Name, name, &limit)
			}
		}
	}
	return ""
}

func violation(item *corev1.LimitRangeItem, unit string, requests, limits corev1.ResourceList) string {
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
