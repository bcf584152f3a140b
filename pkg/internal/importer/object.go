package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/internal/manifest"
)

// The native kinds that get more than passing through.
const (
	kindDeployment     = "Deployment"
	kindReplicaSet     = "ReplicaSet"
	kindStatefulSet    = "StatefulSet"
	kindNamespace      = "Namespace"
	kindConfigMap      = "ConfigMap"
	kindSecret         = "Secret"
	kindService        = "Service"
	kindServiceAccount = "ServiceAccount"
	kindClaim          = "PersistentVolumeClaim"
	kindIngress        = "Ingress"
	kindNetworkPolicy  = "NetworkPolicy"
	kindBudget         = "PodDisruptionBudget"
)

// nativeVersions holds the API versions of the kinds that Shoal puts in members.
var nativeVersions = map[string]string{
	kindDeployment: "apps/v1", kindReplicaSet: "apps/v1", kindStatefulSet: "apps/v1",
	kindNamespace: "v1", kindConfigMap: "v1", kindSecret: "v1", kindService: "v1", kindServiceAccount: "v1", kindClaim: "v1",
	kindIngress: "networking.k8s.io/v1", kindNetworkPolicy: "networking.k8s.io/v1", kindBudget: "policy/v1",
}

// identity tells objects apart, whatever their API versions.
type identity struct{ namespace, name, kind, group string }

func (a identity) compare(b identity) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.kind, b.kind), cmp.Compare(a.group, b.group))
}

func identify(apiVersion, kind, namespace, name string) identity {
	group := groupOf(apiVersion)
	if current, known := nativeVersions[kind]; known && group == "extensions" {
		group = groupOf(current)
	}
	if kind == kindNamespace && group == "" {
		namespace = ""
	}
	return identity{namespace, name, kind, group}
}

func nativeID(kind, namespace, name string) identity {
	return identify(nativeVersions[kind], kind, namespace, name)
}

// isNative is true of the given kinds of nativeVersions, or of any if none is given, but not of custom namesakes.
func (a identity) isNative(kinds ...string) bool {
	version, known := nativeVersions[a.kind]
	return known && groupOf(version) == a.group && (len(kinds) == 0 || slices.Contains(kinds, a.kind))
}

func (a identity) isWorkload() bool {
	return a.isNative(kindDeployment, kindReplicaSet, kindStatefulSet)
}

// object is an object on its way from the input to the output.
type object struct {
	unstructured.Unstructured
	id identity
	// doc is where the object came from, and root is its place in there.
	doc  *manifest.Document
	root string

	// placed says where the old controller put the object. It is nil if none did.
	placed    *members
	overrides []v1.Override
	// federated is the spec of the KubeFed object that held this one.
	federated *federatedSpec
	// workload is nil unless the object becomes a Fleet kind.
	workload *workload
}

// field turns a path in the object into one in its document.
func (o *object) field(path string) string {
	return strings.TrimPrefix(o.root+"."+path, ".")
}

func (o *object) title() string { return o.id.kind + " " + o.id.name }

func (o *object) annotate(key, value string) {
	ensureMap(o.Object, "metadata", "annotations")[key] = value
}

// applyRank puts first what others need in order to be accepted, or to start.
func (o *object) applyRank() int {
	switch o.id.kind {
	case kindNamespace, "CustomResourceDefinition":
		return 0
	case kindServiceAccount, "Role", "ClusterRole", "PriorityClass", "StorageClass", "ResourceQuota", "LimitRange":
		return 1
	}
	switch {
	case o.id.isWorkload(), o.id.group == v1.GroupVersion.Group:
		return 3
	case o.id.isNative(), o.id.group == rbacGroup:
		return 2
	default:
		return 4
	}
}

func groupOf(apiVersion string) string {
	group, _, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		return ""
	}
	return group
}

// inDomain is true of an API group, or a label or annotation key, that belongs to one of the domains.
func inDomain(key string, domains ...string) bool {
	prefix, _, _ := strings.Cut(key, "/")
	return slices.ContainsFunc(domains, func(domain string) bool { return prefix == domain || strings.HasSuffix(prefix, "."+domain) })
}

// valueAt, and the three that follow, return the zero value where the path leads to no value of their type.
func valueAt(value any, path ...string) any {
	for _, key := range path {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

func mapAt(value any, path ...string) map[string]any {
	fields, _ := valueAt(value, path...).(map[string]any)
	return fields
}

func listAt(value any, path ...string) []any {
	items, _ := valueAt(value, path...).([]any)
	return items
}

func stringAt(value any, path ...string) string {
	text, _ := valueAt(value, path...).(string)
	return text
}

func ensureMap(fields map[string]any, path ...string) map[string]any {
	for _, key := range path {
		if mapAt(fields, key) == nil {
			fields[key] = map[string]any{}
		}
		fields = mapAt(fields, key)
	}
	return fields
}

func sortedKeys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}
