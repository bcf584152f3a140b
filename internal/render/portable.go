package render

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
)

// localAnnotations are the prefixes of keys under which controllers record what they did in their own cluster. Managed
// fields do not always tell those, as after a restore from a backup.
var localAnnotations = []string{
	"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner",
	"cloud.google.com/neg-status", "metallb.io/ip-allocated-from-pool", "metallb.universe.tf/ip-allocated-from-pool",
	"kapp.k14s.io/", "kubernetes.digitalocean.com/load-balancer-id", "field.cattle.io/publicEndpoints",
}

// Source is an object that is to be copied to other clusters.
type Source struct {
	// written is what users wrote, and whole also has what the cluster filled in, except for its allocations.
	written, whole *unstructured.Unstructured
}

// SourceOf takes an object from a cluster, or one that has not been stored yet, all of which counts as written.
func SourceOf(object *unstructured.Unstructured) Source { return sourceOf(object, nil) }

// SourceOfEarlierCopy is for a member to which the first release has copied the object, with these managed fields. What
// the host filled in stays in such a copy, and a load balancer keeps its node ports, because traffic may depend on them.
func SourceOfEarlierCopy(object *unstructured.Unstructured, copiedFields []byte) Source {
	copied := addAll(fieldSet{}, parseFields(copiedFields))
	jsontree.Walk(copied, func(_ string, fields fieldSet) { delete(fields, "f:nodePort") }) // It came from an override.
	return sourceOf(object, copied)
}

// Portable returns what users wrote of an object, as far as it means anything in another cluster.
func Portable(object *unstructured.Unstructured) *unstructured.Unstructured {
	return SourceOf(object).written
}

func sourceOf(object *unstructured.Unstructured, copied fieldSet) Source {
	whole := withoutBookkeeping(object, copied)
	written := whole.DeepCopy()
	a, known := authorshipOf(object)
	if known {
		a.written = addAll(a.written, copied)
		a.written = addAll(a.written, fieldSet{"f:apiVersion": fieldSet{}, "f:kind": fieldSet{}, "f:imagePullSecrets": fieldSet{},
			"f:metadata": fieldSet{"f:name": fieldSet{}, "f:namespace": fieldSet{}}})
		written.Object = jsontree.Map(a.keepWritten(written.Object))
		jsontree.EnsureMap(written.Object, "metadata", "labels")
		jsontree.EnsureMap(written.Object, "metadata", "annotations")
	}
	if isCore(object, kinds.Service) {
		DropServiceAllocations(jsontree.Map(whole.Object, "spec"))
		spec := jsontree.Map(written.Object, "spec")
		switch mayBeAllocated := !known && object.GetUID() != ""; {
		case mayBeAllocated, copied != nil && spec["type"] == string(corev1.ServiceTypeLoadBalancer):
			DropServiceAllocations(spec)
		case copied != nil:
			delete(spec, "ipFamilies") // A Service's first family cannot change.
		}
		dropClusterIP(spec)
		keepPinnedPorts(jsontree.Map(whole.Object, "spec"), spec)
	}
	restoreWholeBudget(written, object)
	restoreWholeBudget(whole, object)
	return Source{written, whole}
}

func isCore(object *unstructured.Unstructured, kind string) bool {
	return object.GetAPIVersion() == "v1" && object.GetKind() == kind
}

// withoutBookkeeping removes what never travels, whoever wrote it: status, the server's metadata, the keys of tools and
// controllers, and the names of things that exist only in the object's own cluster.
func withoutBookkeeping(source *unstructured.Unstructured, copied fieldSet) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: maps.Clone(source.Object)}
	delete(object.Object, "metadata")
	delete(object.Object, "status")
	object.Object = runtime.DeepCopyJSON(object.Object)
	object.SetNamespace(source.GetNamespace())
	object.SetName(source.GetName())

	labels, annotations := withoutTrackingKeys(source.GetLabels()), withoutTrackingKeys(source.GetAnnotations())
	if instance, labelled := source.GetLabels()[instanceLabel]; labelled && !trackedByLabel(source) {
		labels[instanceLabel] = instance
	}
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return jsontree.Value(copied, "f:metadata", "f:annotations", "f:"+key) == nil &&
			slices.ContainsFunc(localAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	object.SetLabels(labels)
	object.SetAnnotations(annotations)

	switch {
	case isCore(source, kinds.ServiceAccount):
		delete(object.Object, "secrets")
		SetPullSecrets(object, PullSecrets(source))
	case isCore(source, kinds.PersistentVolumeClaim):
		delete(jsontree.Map(object.Object, "spec"), "volumeName")
	}
	return object
}

// trackedByLabel is true of an object that Argo CD knows by the instance label, as it did by default before version 3.
// An Argo CD in the member would prune a copy with that label. Otherwise the label is the chart's own, and
// ServiceMonitors select by it.
func trackedByLabel(object *unstructured.Unstructured) bool {
	return object.GetAnnotations()["argocd.argoproj.io/tracking-id"] == "" &&
		slices.ContainsFunc(object.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(m.Manager, "argocd") })
}
