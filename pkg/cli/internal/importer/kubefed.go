package importer

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	kubeFedTypesGroup      = "types.kubefed.io"
	kubeFedSchedulingGroup = "scheduling.kubefed.io"
	kindPreference         = "ReplicaSchedulingPreference"
)

// federatedSpec is the spec of every kind in kubeFedTypesGroup.
type federatedSpec struct {
	Template  map[string]any `json:"template"`
	Placement struct {
		// Clusters tells an empty list, which chooses no member, from none, which leaves it to the selector.
		Clusters []struct {
			Name string `json:"name"`
		} `json:"clusters"`
		ClusterSelector *metav1.LabelSelector `json:"clusterSelector"`
	} `json:"placement"`
	Overrides []struct {
		ClusterName      string `json:"clusterName"`
		ClusterOverrides []struct {
			Op    string    `json:"op"`
			Path  string    `json:"path"`
			Value jsonValue `json:"value"`
		} `json:"clusterOverrides"`
	} `json:"overrides"`
	RetainReplicas bool `json:"retainReplicas"`
}

type preferenceSpec struct {
	preferences
	TargetKind                   string `json:"targetKind"`
	TotalReplicas                *int32 `json:"totalReplicas"`
	IntersectWithClusterSelector bool   `json:"intersectWithClusterSelector"`
}

// unwrapKubeFed replaces each federated object with the native one in its template.
func (c *conversion) unwrapKubeFed() {
	var objects []*object
	for _, o := range c.objects {
		if o.id.group == kubeFedTypesGroup {
			o = c.unwrap(o)
		}
		if o != nil {
			objects = append(objects, o)
		}
	}
	c.objects = objects
}

func (c *conversion) unwrap(wrapper *object) *object {
	doc, kind, spec := wrapper.doc, strings.TrimPrefix(wrapper.id.kind, "Federated"), &federatedSpec{}
	if kind == kinds.Job {
		c.warn(doc, "kind", "left out, because KubeFed ran it in each member, and Shoal runs a Job once; to do that, import its template as a Job")
		return nil
	}
	if kinds.APIVersions[kind] == "" {
		c.warn(doc, "kind", "Shoal does not put a %s in members; left out, so apply it to them by other means", kind)
		return nil
	}
	if !c.decodeSpec(doc, spec) {
		return nil
	}
	o := &object{doc: doc, root: "spec.template", federated: spec, id: builtinID(kind, wrapper.id.namespace, wrapper.id.name)}
	o.Object = jsontree.EnsureMap(wrapper.Object, "spec", "template")
	if !c.decode(doc, o.field("metadata"), o.Object["metadata"], &metav1.ObjectMeta{}) {
		return nil
	}
	if o.GetAPIVersion() == "" {
		o.SetAPIVersion(kinds.APIVersions[kind])
	}
	o.SetKind(kind)
	metadata := jsontree.EnsureMap(o.Object, "metadata")
	metadata["name"] = wrapper.id.name
	delete(metadata, "namespace")
	if kind != kinds.Namespace {
		o.SetNamespace(wrapper.GetNamespace())
	}
	c.clean(o)
	c.dropUnpropagated(wrapper, o)

	// KubeFed needs the Namespace itself on its host too, so an export has both.
	if plain := c.byID[o.id]; plain != nil && kind == kinds.Namespace && plain.federated == nil {
		if own := jsontree.Map(metadata, "labels"); len(own) > 0 {
			maps.Copy(jsontree.EnsureMap(plain.Object, "metadata", "labels"), own)
		}
		plain.doc, plain.federated = doc, spec
		return nil
	}
	c.register(o)
	return o
}

// dropUnpropagated removes the metadata that KubeFed kept from members, because Shoal would send it.
func (c *conversion) dropUnpropagated(wrapper, o *object) {
	metadata := jsontree.Map(o.Object, "metadata")
	if len(jsontree.Map(metadata, "annotations")) > 0 {
		c.warn(o.doc, o.field("metadata.annotations"), "left out, because KubeFed did not send them to members")
	}
	if len(jsontree.List(metadata, "finalizers")) > 0 {
		c.warn(o.doc, o.field("metadata.finalizers"), "left out, because KubeFed did not send them to members")
	}
	delete(metadata, "annotations")
	delete(metadata, "finalizers")

	if o.id.isWorkload() && wrapper.GetAnnotations()["kubefed.io/orphan"] == "true" {
		o.annotate(v1.AnnotationOrphan, "true")
	}
	for _, field := range []string{"labels", "annotations"} {
		keys := slices.DeleteFunc(sortedKeys(jsontree.Map(wrapper.Object, "metadata", field)), func(key string) bool {
			return key == "kubefed.io/orphan" || jsontree.String(metadata, field, key) != ""
		})
		if len(keys) > 0 {
			c.warn(o.doc, "metadata."+field, "left out (%s), because KubeFed did not send them to members", strings.Join(keys, ", "))
		}
	}
}

// placeKubeFed converts the placement and overrides of federated objects, and the preferences that divide them.
func (c *conversion) placeKubeFed() {
	preferred := c.readReplicaPreferences()
	for _, o := range c.objects {
		if o.federated == nil {
			continue
		}
		at := c.at(o.doc, "spec.placement")
		if o.id.kind == kinds.Namespace {
			if len(o.federated.Overrides) > 0 {
				c.warn(o.doc, "spec.overrides", "left out, because a namespace is the same in all members")
			}
			continue
		}
		var bounds memberSet
		var boundsSelector *metav1.LabelSelector
		if namespace := c.byID[builtinID(kinds.Namespace, "", o.id.namespace)]; namespace != nil && namespace.federated != nil {
			bounds = namespace.federated.memberSet(c.at(namespace.doc, "spec.placement"))
			boundsSelector = namespace.federated.Placement.ClusterSelector
		} else if o.workload != nil {
			at.warn("KubeFed kept this within the members of FederatedNamespace %s, which is not in the input; add it, if there is one", o.id.namespace)
			boundsSelector = &metav1.LabelSelector{}
		}
		o.placed = new(o.federated.memberSet(at).intersect(bounds))
		c.convertKubeFedOverrides(o)
		if o.workload == nil {
			continue
		}
		if p, set := preferred[o]; set && p.apply(o, bounds, boundsSelector) {
			continue
		}
		if o.federated.RetainReplicas {
			c.warn(o.doc, "spec.retainReplicas", "left out, because Shoal sets each member's count; scale the workload on the host instead")
		}
		duplicate(at, o)
	}
}

func (s *federatedSpec) memberSet(at location) memberSet {
	if s.Placement.Clusters == nil && s.Placement.ClusterSelector != nil {
		return checkedSelector(at.in("clusterSelector"), s.Placement.ClusterSelector)
	}
	var names []string
	for i, cluster := range s.Placement.Clusters {
		names = append(names, checkedName(at.in("clusters[%d].name", i), cluster.Name))
	}
	return membersNamed(names...)
}

func (c *conversion) convertKubeFedOverrides(o *object) {
	seen := map[string]bool{}
	for i, override := range o.federated.Overrides {
		at := c.at(o.doc, "spec").in("overrides[%d]", i)
		name := checkedName(at.in("clusterName"), override.ClusterName)
		if seen[name] {
			at.in("clusterName").fail("%s is listed twice, which KubeFed refuses too; join the two", name)
		}
		seen[name] = true
		e, paths := newPatchBuilder(o, membersNamed(name)), map[string]bool{}
		for j, change := range override.ClusterOverrides {
			at := at.in("clusterOverrides[%d]", j)
			if paths[change.Path] {
				at.fail("%s is changed twice, which KubeFed refuses too; keep one", change.Path)
			}
			paths[change.Path] = true
			if change.Op == "" {
				change.Op = jsontree.Replace
			}
			e.change(at, change.Op, change.Path, change.Value.value)
		}
		o.addPatch(at, membersNamed(name), e.operations)
	}
}

// replicaPreference is a ReplicaSchedulingPreference.
type replicaPreference struct {
	at   location
	spec preferenceSpec
}

func (c *conversion) readReplicaPreferences() map[*object]replicaPreference {
	preferred := map[*object]replicaPreference{}
	for _, policy := range c.policies {
		p := replicaPreference{at: c.at(policy.doc, "spec")}
		if policy.id.kind != kindPreference || !c.decodeSpec(policy.doc, &p.spec) {
			continue
		}
		target := c.byID[builtinID(strings.TrimPrefix(p.spec.TargetKind, "Federated"), policy.id.namespace, policy.id.name)]
		switch {
		case p.spec.TargetKind != "FederatedDeployment" && p.spec.TargetKind != "FederatedReplicaSet":
			p.at.in("targetKind").fail("must be FederatedDeployment or FederatedReplicaSet")
		case target == nil || target.federated == nil:
			p.at.in("targetKind").fail("the input has no %s %s/%s; add its file with another -f", p.spec.TargetKind, policy.id.namespace, policy.id.name)
		case p.spec.TotalReplicas == nil:
			p.at.in("totalReplicas").fail("missing")
		default:
			preferred[target] = p
		}
	}
	return preferred
}

// apply divides the workload, unless KubeFed found no member to divide it over and left it as it was. The workload's
// own list of members and replica overrides are what KubeFed wrote there last, and mean nothing more.
func (p replicaPreference) apply(o *object, bounds memberSet, boundsSelector *metav1.LabelSelector) bool {
	var candidates memberSet
	if p.spec.IntersectWithClusterSelector {
		own := o.federated.Placement.ClusterSelector
		if own == nil || boundsSelector == nil {
			p.at.in("intersectWithClusterSelector").warn("the workload or its FederatedNamespace has no clusterSelector, " +
				"so this preference had no effect; left out")
			return false
		}
		candidates = checkedSelector(p.at.c.at(o.doc, "spec.placement.clusterSelector"), own).intersect(membersSelected(boundsSelector))
	} else if membersSelected(o.federated.Placement.ClusterSelector).selector != nil {
		p.at.c.warn(o.doc, "spec.placement.clusterSelector", "left out, because KubeFed ignored it: the preference does not set intersectWithClusterSelector")
	}
	if len(p.spec.Clusters) == 0 {
		p.spec.Clusters = evenPreferences()
	}
	for _, name := range sortedKeys(p.spec.Clusters) {
		if name != v1.AnyCluster && !bounds.mayContain(name) || name == v1.AnyCluster && !bounds.covers(candidates) {
			p.at.in("clusters.%s", name).warn("replicas given to a member outside the FederatedNamespace ran nowhere; they now go to %s", bounds)
		}
	}
	o.placed = new(candidates.intersect(bounds))
	o.setReplicas(checkedCount(p.at.in("totalReplicas"), int64(*p.spec.TotalReplicas)))
	divide(p.at, o, p.spec.preferences)
	return true
}
