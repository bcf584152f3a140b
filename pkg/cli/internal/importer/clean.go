package importer

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/ownership"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

var (
	// managementKeys are the labels and annotations that kubectl, Kubernetes and the fleet controllers put on what they manage.
	managementKeys = []string{
		corev1.LastAppliedConfigAnnotation, corev1.LabelMetadataName, "kubefed.io/managed", "karmada.io/managed",
	}
	managementDomains = []string{
		"deployment.kubernetes.io", "pv.kubernetes.io", "volume.kubernetes.io",
		"propagationpolicy.karmada.io", "clusterpropagationpolicy.karmada.io", "resourcebinding.karmada.io",
		"clusterresourcebinding.karmada.io", "resourcetemplate.karmada.io", "work.karmada.io",
	}
)

// isExported is true of an object that was read from a cluster.
func isExported(fields map[string]any) bool {
	metadata := jsontree.Map(fields, "metadata")
	return metadata["uid"] != nil || metadata["resourceVersion"] != nil || metadata["creationTimestamp"] != nil
}

// clean removes the fields that a server or a controller set, and those that are valid only in the source cluster.
func (c *conversion) clean(o *object) {
	metadata := jsontree.Map(o.Object, "metadata")
	if isExported(o.Object) {
		if len(jsontree.List(metadata, "ownerReferences")) > 0 && !o.id.isPolicy() {
			c.warn(o.doc, "metadata.ownerReferences", "left out, because the host would delete an object whose owner it lacks; stop the owner from managing it")
		}
		delete(metadata, "ownerReferences")
		c.dropAllocations(o)
	}
	manifest.DropServerFields(o.Object)
	for _, field := range []string{"labels", "annotations"} {
		dropKeys(o.Object, field, func(key string) bool {
			return ownership.IsMark(key) || slices.Contains(managementKeys, key) || inDomain(key, managementDomains...)
		})
	}
	keepItems(metadata, "finalizers", func(item any) bool {
		name, _ := item.(string)
		return name != v1.Finalizer && name != "orphan" && !inDomain(name, "kubefed.io", "karmada.io", "kubernetes.io")
	})
}

// dropAllocations removes what a cluster assigned in the spec.
func (c *conversion) dropAllocations(o *object) {
	spec := jsontree.Map(o.Object, "spec")
	switch {
	case o.id.isBuiltin(kinds.Service):
		render.DropServiceAllocations(spec)
	case o.id.isBuiltin(kinds.PersistentVolumeClaim):
		if jsontree.String(o.Object, "metadata", "annotations", "pv.kubernetes.io/bound-by-controller") == "yes" {
			delete(spec, "volumeName")
		}
	case o.id.isBuiltin(kinds.ServiceAccount):
		keepItems(o.Object, "secrets", func(item any) bool { return !strings.HasPrefix(jsontree.String(item, "name"), o.id.name+"-token-") })
	case o.id.isBuiltin(kinds.Namespace):
		delete(o.Object, "spec")
	}
}

// dropKeys removes labels or annotations, and the map if that empties it.
func dropKeys(fields map[string]any, field string, drop func(key string) bool) {
	keys := jsontree.Map(fields, "metadata", field)
	before := len(keys)
	maps.DeleteFunc(keys, func(key string, _ any) bool { return drop(key) })
	if before > 0 && len(keys) == 0 {
		delete(jsontree.Map(fields, "metadata"), field)
	}
}

// keepItems filters a list, and removes it if that empties it.
func keepItems(fields map[string]any, key string, keep func(item any) bool) {
	items := jsontree.List(fields, key)
	if len(items) == 0 {
		return
	}
	items = slices.DeleteFunc(items, func(item any) bool { return !keep(item) })
	if len(items) > 0 {
		fields[key] = items
	} else {
		delete(fields, key)
	}
}
