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
	Caps   []quotaCap
}

type quotaCap struct {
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
		if c, onPods := parseCap(key); onPods {
			c.Hard = valueOf(c.Resource, object.Spec.Hard[key])
			q.Caps = append(q.Caps, c)
		}
	}
	return q
}

func parseCap(key corev1.ResourceName) (c quotaCap, onPods bool) {
	if key == corev1.ResourcePods || key == "count/pods" {
		return quotaCap{Key: key, Resource: corev1.ResourcePods}, true
	}
	name, onRequests := strings.CutPrefix(string(key), "requests.")
	name, onLimits := strings.CutPrefix(name, "limits.")
	c = quotaCap{Key: key, Resource: corev1.ResourceName(name), OnLimits: onLimits}
	switch {
	case c.Resource == corev1.ResourceCPU, c.Resource == corev1.ResourceMemory, c.Resource == corev1.ResourceEphemeralStorage:
		return c, true
	case strings.HasPrefix(name, corev1.ResourceHugePagesPrefix):
		return c, !onLimits
	default:
		return c, onRequests && strings.Contains(name, "/")
	}
}

func (c quotaCap) takenBy(f *footprint) int64 {
	if c.OnLimits {
		return f.limits.of(c.Resource)
	}
	return f.requests.of(c.Resource)
}

// unsetIn names a container that lacks the request or limit which a cap on CPU or memory makes compulsory.
func (c quotaCap) unsetIn(spec *corev1.PodSpec) (container string, unset bool) {
	if c.Resource != corev1.ResourceCPU && c.Resource != corev1.ResourceMemory ||
		spec.Resources != nil && resourcehelper.IsPodLevelResourcesSet(&corev1.Pod{Spec: *spec}) {
		return "", false
	}
	for container := range allContainers(spec) {
		list := container.Resources.Requests
		if c.OnLimits {
			list = container.Resources.Limits
		}
		if _, found := list[c.Resource]; !found {
			return container.Name, true
		}
	}
	return "", false
}

func (q quota) looserThan(before quota) bool {
	return !equality.Semantic.DeepEqual(q.Scopes, before.Scopes) || slices.ContainsFunc(before.Caps, func(old quotaCap) bool {
		return !slices.ContainsFunc(q.Caps, func(c quotaCap) bool { return c.Key == old.Key && c.Hard <= old.Hard })
	})
}

func (q quota) covers(f *footprint) bool {
	return !slices.ContainsFunc(q.Scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool { return !inScope(scope, f) })
}

func inScope(scope corev1.ScopedResourceSelectorRequirement, f *footprint) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return f.traits&hasDeadline != 0
	case corev1.ResourceQuotaScopeNotTerminating:
		return f.traits&hasDeadline == 0
	case corev1.ResourceQuotaScopeBestEffort:
		return f.traits&bestEffort != 0
	case corev1.ResourceQuotaScopeNotBestEffort:
		return f.traits&bestEffort == 0
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return f.traits&crossNamespaceAffinity != 0
	case corev1.ResourceQuotaScopePriorityClass:
		named := f.priorityClass != "" && (len(scope.Values) == 0 || slices.Contains(scope.Values, f.priorityClass))
		return named == (scope.Operator == corev1.ScopeSelectorOpIn || scope.Operator == corev1.ScopeSelectorOpExists)
	default:
		return false
	}
}

// charge counts so many pods against a namespace's quotas, or with a negative count takes them off.
func (l *Cache) charge(namespace string, f *footprint, count int32) {
	if count == 0 {
		return
	}
	charges := l.charges[namespace]
	if charges == nil {
		charges = map[string]tally{}
		l.charges[namespace] = charges
	}
	t, found := charges[f.key]
	if !found {
		t.footprint = f
	}
	t.count += int64(count)
	if t.count != 0 {
		charges[t.key] = t
		return
	}
	delete(charges, f.key)
	if len(charges) == 0 {
		delete(l.charges, namespace)
	}
}

// admissible returns how many more pods the member would create, and what bounds that.
func (l *Cache) admissible(d *demand) (free int32, bound string) {
	if d.refusal != "" {
		return 0, d.refusal
	}
	free = unbounded
	for _, e := range l.quotas[d.shape.namespace] {
		if !e.digest.covers(d.footprint) {
			continue
		}
		for _, c := range e.digest.Caps {
			if container, unset := c.unsetIn(d.spec); unset {
				return 0, fmt.Sprintf("quota %s needs container %s to set %s", e.name, container, c.Key)
			}
			each := c.takenBy(d.footprint)
			if each == 0 {
				continue
			}
			var used int64
			for _, t := range l.charges[d.shape.namespace] {
				if e.digest.covers(t.footprint) {
					used = plus(used, t.count, c.takenBy(t.footprint))
				}
			}
			left := amount{c.Resource, max(0, c.Hard-used)}
			if fit := howMany(left.value, each); fit < free {
				free, bound = fit, fmt.Sprintf("quota %s has %s left", e.name, describeLeft(left, c.Key))
			}
		}
	}
	return free, bound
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
