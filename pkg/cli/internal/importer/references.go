package importer

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/render/jsontree"
	"shoal.dev/shoal/pkg/cli/internal/builtin"
)

// references finds the objects that belong with a workload.
type references struct {
	c *conversion
	// selecting holds the objects that select pods, and ingresses the Ingresses by the Services that they lead to.
	selecting selectorIndex[*object]
	ingresses map[identity][]*object
}

func (c *conversion) indexReferences() *references {
	r := &references{c: c, ingresses: map[identity][]*object{}}
	for _, o := range c.objects {
		spec := jsontree.Map(o.Object, "spec")
		switch {
		case o.id.isNative(builtin.Service) && len(jsontree.Map(spec, "selector")) > 0:
			r.addSelector(o, "spec.selector", map[string]any{"matchLabels": spec["selector"]})
		case o.id.isNative(builtin.PodDisruptionBudget) && jsontree.Map(spec, "selector") != nil:
			r.addSelector(o, "spec.selector", jsontree.Map(spec, "selector"))
		case o.id.isNative(builtin.NetworkPolicy):
			r.addSelector(o, "spec.podSelector", jsontree.Map(spec, "podSelector"))
		case o.id.isNative(builtin.Ingress):
			jsontree.Walk(spec, func(key string, fields map[string]any) {
				if key == "backend" || key == "defaultBackend" {
					service := nativeID(builtin.Service, o.id.namespace, cmp.Or(jsontree.String(fields, "service", "name"), jsontree.String(fields, "serviceName")))
					r.ingresses[service] = append(r.ingresses[service], o)
				}
			})
		}
	}
	return r
}

func (r *references) addSelector(o *object, field string, fields map[string]any) {
	var selector metav1.LabelSelector
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector)
	if err == nil {
		err = r.selecting.add(identity{namespace: o.id.namespace}, &selector, o)
	}
	if err != nil {
		r.c.fail(o.doc, o.field(field), "not a valid selector: %v", err)
	}
}

// of returns the objects in the input that belong with a workload. The value is true for those that Shoal finds by
// itself; the others must be listed in dependencies.include.
func (r *references) of(w *object) map[*object]bool {
	found := map[*object]bool{}
	add := func(kind, name string, automatic bool) {
		if o := r.c.byID[nativeID(kind, w.id.namespace, name)]; o != nil {
			found[o] = found[o] || automatic
		}
	}
	for _, ref := range builtin.References(w.Object) {
		add(ref.Kind, ref.Name, true)
	}
	for _, o := range r.selecting.find(w.workload.template.Labels, identity{namespace: w.id.namespace}) {
		found[o] = o.id.kind == builtin.Service
		for _, ingress := range r.ingresses[o.id] {
			found[ingress] = false
			for _, tls := range jsontree.List(ingress.Object, "spec", "tls") {
				add(builtin.Secret, jsontree.String(tls, "secretName"), false)
			}
		}
	}
	return found
}

func accountOf(pod *corev1.PodSpec) string {
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount)
}
