package importer

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/render/jsontree"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

// fitSchema corrects what a native kind accepts but a CRD's schema refuses, such as nulls and duplicate list keys.
func (c *conversion) fitSchema(o *object) {
	dropNulls(o.Object)
	spec := jsontree.Map(o.Object, "spec")
	for _, claim := range jsontree.List(spec, "volumeClaimTemplates") {
		manifest.DropServerFields(jsontree.Map(claim))
	}
	manifest.DropServerFields(jsontree.Map(spec, "template"))
	if rolling := jsontree.Map(spec, "updateStrategy", "rollingUpdate"); rolling["maxUnavailable"] != nil && rolling["maxUnavailable"] != int64(1) {
		delete(rolling, "maxUnavailable")
		c.warn(o.doc, o.field("spec.updateStrategy.rollingUpdate.maxUnavailable"), "left out, because Shoal replaces one ordinal at a time")
	}
	pod := jsontree.Map(spec, "template", "spec")
	c.joinHostAliases(o, pod)
	c.dropDuplicates(o, pod, "spec.template.spec", "imagePullSecrets", "name")
	for _, field := range []string{"initContainers", "containers"} {
		for i, container := range jsontree.List(pod, field) {
			path := fmt.Sprintf("spec.template.spec.%s[%d]", field, i)
			c.dropDuplicates(o, jsontree.Map(container), path, "env", "name")
			c.dropDuplicates(o, jsontree.Map(container), path, "ports", "containerPort")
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

// dropDuplicates keeps the last of a list's items with the same key, which is the one that counts in a pod.
func (c *conversion) dropDuplicates(o *object, parent map[string]any, path, field, key string) {
	keyOf := func(item any) string {
		if protocol := jsontree.String(item, "protocol"); protocol != "" && protocol != string(corev1.ProtocolTCP) {
			return fmt.Sprint(jsontree.Value(item, key), "/", protocol)
		}
		return fmt.Sprint(jsontree.Value(item, key))
	}
	remaining := map[string]int{}
	for _, item := range jsontree.List(parent, field) {
		remaining[keyOf(item)]++
	}
	keepItems(parent, field, func(item any) bool {
		remaining[keyOf(item)]--
		if remaining[keyOf(item)] == 0 {
			return true
		}
		c.warn(o.doc, o.field(path+"."+field), "%s is listed more than once, which Shoal cannot apply; only the last is kept, so the template changes", keyOf(item))
		return false
	})
}

func (c *conversion) joinHostAliases(o *object, pod map[string]any) {
	first := map[string]map[string]any{}
	keepItems(pod, "hostAliases", func(alias any) bool {
		ip := jsontree.String(alias, "ip")
		if first[ip] == nil {
			first[ip] = jsontree.Map(alias)
			return true
		}
		first[ip]["hostnames"] = append(jsontree.List(first[ip], "hostnames"), jsontree.List(alias, "hostnames")...)
		c.warn(o.doc, o.field("spec.template.spec.hostAliases"), "%s is listed more than once, which Shoal cannot apply; its names are joined, so the template changes", ip)
		return false
	})
}
