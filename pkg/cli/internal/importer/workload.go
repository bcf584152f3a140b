package importer

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// workload is what is known of an object that becomes a Fleet kind. The native fields are written from the object
// itself, so that they stay as the user spelt them.
type workload struct {
	kind     *kinds.Kind
	replicas int32
	template *corev1.PodTemplateSpec
	pods     podspec.Pods
	fleet    fleetFields
	// counts holds the replica counts that overrides gave single members.
	counts      map[string]int32
	fromKarmada bool
	// copiesDependencies is true if the old controller, too, sent along what the template names.
	copiesDependencies bool
}

// fleetFields are the fields of v1.WorkloadSpec that no native kind has.
type fleetFields struct {
	Suspend      bool            `json:"suspend,omitempty"`
	Placement    v1.Placement    `json:"placement,omitzero"`
	Overrides    []v1.Override   `json:"overrides,omitempty"`
	Dependencies v1.Dependencies `json:"dependencies,omitzero"`
}

func (o *object) setReplicas(replicas int32) {
	o.workload.replicas = replicas
	jsontree.Map(o.Object, "spec")["replicas"] = int64(replicas)
}

// hasData is true of a workload that Shoal does not fail over unless told to.
func (o *object) hasData() bool {
	return o.workload.kind.HasOrdinals ||
		slices.ContainsFunc(o.workload.template.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

func (c *conversion) readWorkloads() {
	for _, o := range c.objects {
		if o.id.isWorkload() {
			c.readWorkload(o)
		}
	}
}

func (c *conversion) readWorkload(o *object) {
	upgrade(o)
	kind := kinds.OfNative(o.id.kind)
	native := kind.NewNative()
	if !c.decode(o.doc, o.root, o.Object, native) {
		return
	}
	template, selector := kind.Template(native), kind.Selector(native)
	o.workload = &workload{
		kind:     kind,
		replicas: kind.State(native).Replicas,
		template: template,
		pods:     podspec.PodsOf(native, template),
		counts:   map[string]int32{},
	}
	switch parsed, err := metav1.LabelSelectorAsSelector(selector); {
	case len(template.Spec.Containers) == 0:
		c.fail(o.doc, o.field("spec.template.spec.containers"), "missing; give the whole %s, not a patch", o.id.kind)
	case err != nil:
		c.fail(o.doc, o.field("spec.selector"), "%v", err)
	case selector == nil || parsed.Empty():
		c.fail(o.doc, o.field("spec.selector"), "missing; it must match the template's labels")
	case !parsed.Matches(labels.Set(template.Labels)):
		c.fail(o.doc, o.field("spec.selector"), "does not match the template's labels")
	}
	if other := c.byID[workloadID(o.id)]; other != nil {
		c.fail(o.doc, "metadata.name", "%s is in the input already (%s); keep one", other.title(), other.doc.Source)
	}
	c.fitSchema(o)
}

func workloadID(native objectID) objectID {
	return objectID{native.namespace, native.name, kinds.OfNative(native.kind).Name, v1.GroupVersion.Group}
}

// upgrade writes out the defaults of the API versions before apps/v1, where they differ.
func upgrade(o *object) {
	version, spec := o.GetAPIVersion(), jsontree.Map(o.Object, "spec")
	if spec == nil || version != "extensions/v1beta1" && version != "apps/v1beta1" {
		return
	}
	if podLabels := jsontree.Map(spec, "template", "metadata", "labels"); spec["selector"] == nil && podLabels != nil {
		spec["selector"] = map[string]any{"matchLabels": runtime.DeepCopyJSON(podLabels)}
	}
	switch {
	case o.id.kind == kinds.StatefulSet && jsontree.String(spec, "updateStrategy", "type") == "":
		jsontree.EnsureMap(spec, "updateStrategy")["type"] = string(appsv1.OnDeleteStatefulSetStrategyType)
	case o.id.kind == kinds.Deployment && version == "extensions/v1beta1" && jsontree.String(spec, "strategy", "type") != "Recreate":
		rolling := jsontree.EnsureMap(spec, "strategy", "rollingUpdate")
		for _, key := range []string{"maxSurge", "maxUnavailable"} {
			if rolling[key] == nil {
				rolling[key] = int64(1)
			}
		}
	}
}

// finishWorkloads gives each workload its Fleet kind and fields.
func (c *conversion) finishWorkloads() {
	for _, o := range c.workloads() {
		fleet := o.workload.fleet
		fleet.Overrides = slices.Concat(o.overrides, fleet.Overrides)
		c.checkLimits(o, fleet)
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&fleet)
		if err != nil {
			c.fail(o.doc, "spec", "%v", err)
		}
		maps.Copy(jsontree.Map(o.Object, "spec"), fields)
		o.SetGroupVersionKind(v1.GroupVersion.WithKind(workloadID(o.id).kind))
	}
}
