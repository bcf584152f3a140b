package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

// objectID tells objects apart, whatever their API versions.
type objectID struct{ namespace, name, kind, group string }

func (a objectID) compare(b objectID) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.kind, b.kind), cmp.Compare(a.group, b.group))
}

func newObjectID(apiVersion, kind, namespace, name string) objectID {
	group := groupOf(apiVersion)
	if current, known := kinds.APIVersions[kind]; known && group == "extensions" {
		group = groupOf(current)
	}
	if kind == kinds.Namespace && group == "" {
		namespace = ""
	}
	return objectID{namespace, name, kind, group}
}

func builtinID(kind, namespace, name string) objectID {
	return newObjectID(kinds.APIVersions[kind], kind, namespace, name)
}

// isBuiltin is true of the given built-in kinds, or of any if none is given. A custom kind of the same name is not.
func (a objectID) isBuiltin(oneOf ...string) bool {
	version, known := kinds.APIVersions[a.kind]
	return known && groupOf(version) == a.group && (len(oneOf) == 0 || slices.Contains(oneOf, a.kind))
}

func (a objectID) isWorkload() bool {
	_, err := kinds.ForNative(a.kind)
	return err == nil && a.isBuiltin()
}

// isPolicy is true of the old controllers' objects that say where others go.
func (a objectID) isPolicy() bool {
	return a.group == karmadaPolicyGroup && slices.Contains(karmadaPolicyKinds, a.kind) || a.group == kubeFedSchedulingGroup && a.kind == kindPreference
}

// object is an object on its way from the input to the output.
type object struct {
	unstructured.Unstructured
	id objectID
	// doc is where the object came from, and root is its path in that document.
	doc  *manifest.Document
	root string

	// placed says where the old controller put the object. It is nil if none did.
	placed    *memberSet
	overrides []v1.Override
	// federated is the spec of the KubeFed object that held this one.
	federated *federatedSpec
	// converted is true of an Ingress whose fields have been renamed for the current API version.
	converted bool
	// workload is nil unless the object becomes a Fleet kind.
	workload *workload
	// job is nil unless the object is a Job or a CronJob that Shoal is to run.
	job *job
}

// field turns a path in the object into one in its document.
func (o *object) field(path string) string {
	return strings.TrimPrefix(o.root+"."+path, ".")
}

func (o *object) title() string { return o.id.kind + " " + o.id.name }

func (o *object) annotate(key, value string) {
	jsontree.EnsureMap(o.Object, "metadata", "annotations")[key] = value
}

// The groups of objects, in the order in which they are applied.
const (
	rankDefinitions = iota
	rankApplications
	rankAccountsAndPolicies
	rankDependencies
	rankWorkloads
	rankOthers
)

// applyRank puts first what others need in order to be accepted, or to start.
func (o *object) applyRank() int {
	switch o.id.kind {
	case kinds.Namespace, "CustomResourceDefinition":
		return rankDefinitions
	case v1.KindFleetApplication:
		return rankApplications
	case kinds.ServiceAccount, "Role", "ClusterRole", "PriorityClass", "StorageClass", "ResourceQuota", "LimitRange":
		return rankAccountsAndPolicies
	}
	switch {
	case o.id.isWorkload(), o.id.group == v1.GroupVersion.Group:
		return rankWorkloads
	case o.id.isBuiltin(), o.id.group == rbacGroup:
		return rankDependencies
	default:
		return rankOthers
	}
}

func groupOf(apiVersion string) string {
	group, _, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		return ""
	}
	return group
}

// inDomain is render.InDomain for a name that may also be a bare domain, such as an API group.
func inDomain(name string, domains ...string) bool { return render.InDomain(name+"/", domains...) }

func sortedKeys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}
