package importer

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// addApplications gives each namespace with workloads the application, and labels what can be part of it. Without an
// application it warns of workloads that may need one.
func (c *conversion) addApplications() {
	byNamespace := map[string][]*object{}
	for _, o := range c.objects {
		if _, err := kinds.Named(o.id.kind); o.workload != nil || o.job != nil || err == nil && o.id.group == v1.GroupVersion.Group {
			byNamespace[o.id.namespace] = append(byNamespace[o.id.namespace], o)
		}
	}
	if c.application != nil && len(byNamespace) == 0 {
		c.fail(c.application, "--application", "the input holds no workload to make part of it")
	}
	for i, namespace := range sortedKeys(byNamespace) {
		workloads := byNamespace[namespace]
		if c.application == nil {
			c.warnOfSeparateWorkloads(workloads)
			continue
		}
		if i > 0 {
			c.warn(workloads[0].doc, "metadata.namespace", "an application has one namespace, so %s gets its own, which may run in other members", namespace)
		}
		c.addApplication(workloads)
	}
}

func (c *conversion) addApplication(workloads []*object) {
	name, namespace := c.application.GetName(), workloads[0].id.namespace
	for _, o := range c.objects {
		if o.id.namespace != namespace || !slices.Contains(workloads, o) && !canAccompany(o) {
			continue
		}
		if other := kinds.ApplicationOf(o); other != "" && other != name {
			c.warn(o.doc, "metadata.labels", "stays part of the application %s", other)
			continue
		}
		jsontree.EnsureMap(o.Object, "metadata", "labels")[v1.LabelApplication] = name
		if o.job != nil {
			jsontree.EnsureMap(o.job.fields, "metadata", "labels")[v1.LabelApplication] = name
		}
	}

	var typed v1.FleetApplication
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(c.application.Object, &typed) // The command has validated it.
	for _, o := range workloads {
		c.prepareHook(o, &typed)
		if o.workload == nil {
			continue
		}
		if why := kinds.ApplicationConflict(o.workload.kind.New(), &typed); why != "" {
			c.fail(o.doc, "kind", "cannot be part of the application: %s", why)
		}
		if o.placed != nil && typed.Spec.Placement != nil {
			c.warn(o.doc, "spec", "its converted placement has no effect, because that of the application replaces it")
		}
	}

	id := objectID{namespace, name, v1.KindFleetApplication, v1.GroupVersion.Group}
	if given := c.byID[id]; given != nil {
		c.warn(given.doc, "spec", "is kept as the input has it, so --placement and the default of --application have no effect")
		return
	}
	application := &object{Unstructured: *c.application.DeepCopy(), id: id, doc: c.application}
	application.SetNamespace(workloads[0].GetNamespace())
	c.objects, c.byID[id] = append(c.objects, application), application
}

// canAccompany is true of an object that does its work in the members, if Shoal copies it there.
func canAccompany(o *object) bool {
	switch {
	case o.id.name == "", o.id.isJob(), kinds.NeverCopied(schema.GroupKind{Group: o.id.group, Kind: o.id.kind}):
	case o.id.otherFleetController() != "", o.id.worksOnHost(), o.id.runsPods(), slices.Contains(clusterScopedKinds, o.id.kind):
	case o.id.isBuiltin(kinds.Secret) && o.Object["type"] == string(corev1.SecretTypeServiceAccountToken):
	default:
		return true
	}
	return false
}

// warnOfGrant names a part of an application that Shoal may copy only once an administrator allows it.
func (c *conversion) warnOfGrant(o *object) {
	if !o.id.isBuiltin() {
		c.warn(o.doc, "kind", "goes to the members only if its kind is granted; pass --allow-kinds %s to shoal install and shoal join", o.id.kind)
	}
}

// warnOfSeparateWorkloads is silent where another controller has placed each workload by itself too.
func (c *conversion) warnOfSeparateWorkloads(workloads []*object) {
	workloads = slices.DeleteFunc(slices.Clone(workloads), func(o *object) bool { return o.workload == nil || o.placed != nil || kinds.ApplicationOf(o) != "" })
	if len(workloads) < 2 {
		return
	}
	first := workloads[0]
	if c.hasServiceIn(first.id.namespace) {
		c.warn(first.doc, "metadata.name", "is one of %d workloads that are each placed by themselves, so one may run in a member that lacks another's Service; "+
			"if they call each other, pass --application NAME to keep them together", len(workloads))
	}
}

func (c *conversion) hasServiceIn(namespace string) bool {
	return slices.ContainsFunc(c.objects, func(o *object) bool { return o.id.namespace == namespace && o.id.isBuiltin(kinds.Service) })
}
