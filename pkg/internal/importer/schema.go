package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The limits of the CRDs in config/crd.
const (
	maxCount           = 1_000_000
	maxEntries         = 250
	maxItems           = 100
	maxMemberName      = 63
	maxStatefulSetName = 52
)

var registryName = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*/?$`)

func checkedCount(at place, count int64) int32 {
	if count < 0 || count > maxCount {
		at.fail("%d is not from 0 to %d", count, maxCount)
		return 0
	}
	return int32(count)
}

func checkedName(at place, name string) string {
	if len(name) > maxMemberName || len(validation.IsDNS1123Subdomain(name)) > 0 {
		at.fail("%q is not the name of a cluster, which has up to %d lower-case letters, digits, dashes and dots", name, maxMemberName)
	}
	return name
}

// checkLimits refuses a workload that an API server would refuse later, when others have been applied already.
func (c *conversion) checkLimits(o *object, fleet fleetFields) {
	checkedCount(c.at(o.doc, o.field("spec.replicas")), int64(o.workload.replicas))
	switch {
	case len(validation.IsDNS1123Subdomain(o.id.name)) > 0:
		c.fail(o.doc, "metadata.name", "may have only lower-case letters, digits, dashes and dots")
	case o.id.kind == kindStatefulSet && (len(o.id.name) > maxStatefulSetName || strings.Contains(o.id.name, ".")):
		c.fail(o.doc, "metadata.name", "a StatefulSet's pods need a name of at most %d characters, without dots", maxStatefulSetName)
	case len(fleet.Placement.Clusters) > maxEntries:
		c.fail(o.doc, "spec", "names more than %d members; choose them with a selector", maxEntries)
	case len(fleet.Overrides) > maxEntries:
		c.fail(o.doc, "spec", "needs more than %d overrides, with those of its dependencies; join some", maxEntries)
	case len(fleet.Dependencies.Include) > maxItems:
		c.fail(o.doc, "spec", "needs more than %d objects in dependencies.include; leave some out of the input", maxItems)
	}
}

// fitSchema mends what a native kind lets pass and a custom kind does not.
func (c *conversion) fitSchema(o *object) {
	dropNulls(o.Object)
	spec := mapAt(o.Object, "spec")
	for _, claim := range listAt(spec, "volumeClaimTemplates") {
		dropStatus(mapAt(claim))
	}
	dropStatus(mapAt(spec, "template"))
	if rolling := mapAt(spec, "updateStrategy", "rollingUpdate"); rolling["maxUnavailable"] != nil && rolling["maxUnavailable"] != int64(1) {
		delete(rolling, "maxUnavailable")
		c.warn(o.doc, o.field("spec.updateStrategy.rollingUpdate.maxUnavailable"), "left out, for Shoal replaces one ordinal at a time")
	}
	pod := mapAt(spec, "template", "spec")
	c.joinHostAliases(o, pod)
	c.dropRepeats(o, pod, "spec.template.spec", "imagePullSecrets", "name")
	for _, field := range []string{"initContainers", "containers"} {
		for i, container := range listAt(pod, field) {
			path := fmt.Sprintf("spec.template.spec.%s[%d]", field, i)
			c.dropRepeats(o, mapAt(container), path, "env", "name")
			c.dropRepeats(o, mapAt(container), path, "ports", "containerPort")
		}
	}
}

func dropNulls(value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = dropNulls(value[i])
		}
		return slices.DeleteFunc(value, func(item any) bool { return item == nil })
	case map[string]any:
		for key, field := range value {
			value[key] = dropNulls(field)
			if field == nil {
				delete(value, key)
			}
		}
	}
	return value
}

// dropRepeats keeps the last of a list's items with the same key, which is the one that counts in a pod.
func (c *conversion) dropRepeats(o *object, parent map[string]any, path, field, key string) {
	keyOf := func(item any) string {
		if protocol := stringAt(item, "protocol"); protocol != "" && protocol != string(corev1.ProtocolTCP) {
			return fmt.Sprint(valueAt(item, key), "/", protocol)
		}
		return fmt.Sprint(valueAt(item, key))
	}
	left := map[string]int{}
	for _, item := range listAt(parent, field) {
		left[keyOf(item)]++
	}
	keepItems(parent, field, func(item any) bool {
		left[keyOf(item)]--
		if left[keyOf(item)] == 0 {
			return true
		}
		c.warn(o.doc, o.field(path+"."+field), "%s is listed more than once, which Shoal cannot apply; only the last is kept, so the template changes", keyOf(item))
		return false
	})
}

func (c *conversion) joinHostAliases(o *object, pod map[string]any) {
	first := map[string]map[string]any{}
	keepItems(pod, "hostAliases", func(alias any) bool {
		ip := stringAt(alias, "ip")
		if first[ip] == nil {
			first[ip] = mapAt(alias)
			return true
		}
		first[ip]["hostnames"] = append(listAt(first[ip], "hostnames"), listAt(alias, "hostnames")...)
		c.warn(o.doc, o.field("spec.template.spec.hostAliases"), "%s is listed more than once, which Shoal cannot apply; its names are joined, so the template changes", ip)
		return false
	})
}
