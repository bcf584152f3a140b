package capacity

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	resourcehelper "k8s.io/component-helpers/resource"

	"shoal.dev/shoal/internal/util"
)

// quota is the part of a ResourceQuota that concerns pods. Its status is not used: that lags behind the pod events,
// and cannot tell whose pods it counts.
type quota struct {
	Scopes []corev1.ScopedResourceSelectorRequirement
	Limits []quotaLimit
}

type quotaLimit struct {
	// Key is as the quota spells it, such as requests.cpu.
	Key      corev1.ResourceName
	Resource corev1.ResourceName
	OnLimits bool
	Hard     int64
}

func newQuota(object *corev1.ResourceQuota) quota {
	var q quota
	for _, scope := range object.Spec.Scopes {
		q.Scopes = append(q.Scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if selector := object.Spec.ScopeSelector; selector != nil {
		q.Scopes = append(q.Scopes, selector.DeepCopy().MatchExpressions...)
	}
	for _, key := range sortedNames(object.Spec.Hard) {
		if limit, onPods := parseQuotaLimit(key); onPods {
			limit.Hard = valueOf(limit.Resource, object.Spec.Hard[key])
			q.Limits = append(q.Limits, limit)
		}
	}
	return q
}

func parseQuotaLimit(key corev1.ResourceName) (limit quotaLimit, onPods bool) {
	if key == corev1.ResourcePods || key == "count/pods" {
		return quotaLimit{Key: key, Resource: corev1.ResourcePods}, true
	}
	name, onRequests := strings.CutPrefix(string(key), "requests.")
	name, onLimits := strings.CutPrefix(name, "limits.")
	limit = quotaLimit{Key: key, Resource: corev1.ResourceName(name), OnLimits: onLimits}
	switch {
	case limit.Resource == corev1.ResourceCPU, limit.Resource == corev1.ResourceMemory, limit.Resource == corev1.ResourceEphemeralStorage:
		return limit, true
	case strings.HasPrefix(name, corev1.ResourceHugePagesPrefix):
		return limit, !onLimits
	default:
		return limit, onRequests && strings.Contains(name, "/")
	}
}

func (limit quotaLimit) takenBy(r *podResources) int64 {
	if limit.OnLimits {
		return r.limits.of(limit.Resource)
	}
	return r.requests.of(limit.Resource)
}

// unsetIn names a container that lacks the request or limit which a quota on CPU or memory makes compulsory.
func (limit quotaLimit) unsetIn(spec *corev1.PodSpec) (container string, unset bool) {
	if limit.Resource != corev1.ResourceCPU && limit.Resource != corev1.ResourceMemory ||
		spec.Resources != nil && resourcehelper.IsPodLevelResourcesSet(&corev1.Pod{Spec: *spec}) {
		return "", false
	}
	for container := range allContainers(spec) {
		list := container.Resources.Requests
		if limit.OnLimits {
			list = container.Resources.Limits
		}
		if _, found := list[limit.Resource]; !found {
			return container.Name, true
		}
	}
	return "", false
}

func (q quota) looserThan(before quota) bool {
	return !equality.Semantic.DeepEqual(q.Scopes, before.Scopes) || slices.ContainsFunc(before.Limits, func(old quotaLimit) bool {
		return !slices.ContainsFunc(q.Limits, func(limit quotaLimit) bool { return limit.Key == old.Key && limit.Hard <= old.Hard })
	})
}

func (q quota) covers(r *podResources) bool {
	return !slices.ContainsFunc(q.Scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool { return !inScope(scope, r) })
}

func inScope(scope corev1.ScopedResourceSelectorRequirement, r *podResources) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return r.podFlags&hasDeadline != 0
	case corev1.ResourceQuotaScopeNotTerminating:
		return r.podFlags&hasDeadline == 0
	case corev1.ResourceQuotaScopeBestEffort:
		return r.podFlags&bestEffort != 0
	case corev1.ResourceQuotaScopeNotBestEffort:
		return r.podFlags&bestEffort == 0
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return r.podFlags&crossNamespaceAffinity != 0
	case corev1.ResourceQuotaScopePriorityClass:
		named := r.priorityClass != "" && (len(scope.Values) == 0 || slices.Contains(scope.Values, r.priorityClass))
		return named == (scope.Operator == corev1.ScopeSelectorOpIn || scope.Operator == corev1.ScopeSelectorOpExists)
	default:
		return false
	}
}

// addQuotaUsage counts pods against a namespace's quotas, or with a negative count takes them off.
func (c *Cache) addQuotaUsage(namespace string, r *podResources, count int32) {
	if count == 0 {
		return
	}
	quotaUsage := c.quotaUsage[namespace]
	if quotaUsage == nil {
		quotaUsage = map[string]podCount{}
		c.quotaUsage[namespace] = quotaUsage
	}
	t, found := quotaUsage[r.key]
	if !found {
		t.podResources = r
	}
	t.count += int64(count)
	if t.count != 0 {
		quotaUsage[t.key] = t
		return
	}
	delete(quotaUsage, r.key)
	if len(quotaUsage) == 0 {
		delete(c.quotaUsage, namespace)
	}
}

// admissible returns how many more pods the member would create, and what bounds that.
func (c *Cache) admissible(admitted *admittedPod) (free int32, bound string) {
	if admitted.refusal != "" {
		return 0, admitted.refusal
	}
	free = unbounded
	for _, e := range c.quotas[admitted.requirements.namespace] {
		if !e.summary.covers(admitted.podResources) {
			continue
		}
		for _, limit := range e.summary.Limits {
			if container, unset := limit.unsetIn(admitted.spec); unset {
				return 0, fmt.Sprintf("quota %s needs container %s to set %s", e.name, container, limit.Key)
			}
			each := limit.takenBy(admitted.podResources)
			if each == 0 {
				continue
			}
			left := c.quotaLeft(admitted.requirements.namespace, e.summary, limit)
			if fit := howMany(left.value, each); fit < free {
				free, bound = fit, fmt.Sprintf("quota %s has %s left", e.name, describeLeft(left, limit.Key))
			}
		}
	}
	return free, bound
}

func (c *Cache) quotaLeft(namespace string, q quota, limit quotaLimit) amount {
	var used int64
	for _, t := range c.quotaUsage[namespace] {
		if q.covers(t.podResources) {
			used = plus(used, t.count, limit.takenBy(t.podResources))
		}
	}
	return amount{limit.Resource, max(0, limit.Hard-used)}
}

func describeLeft(left amount, key corev1.ResourceName) string {
	switch {
	case left.name == corev1.ResourcePods && left.value == 0:
		return "no pods"
	case left.name == corev1.ResourcePods:
		return util.Pluralize(int(left.value), "pod")
	case left.value == 0:
		return "no " + string(key)
	default:
		return fmt.Sprintf("%s of %s", left.quantity(), key)
	}
}
