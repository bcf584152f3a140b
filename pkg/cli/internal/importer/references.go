package importer

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render/jsontree"
)

// references finds the objects that belong with a workload.
type references struct {
	c *conversion
	// selecting holds the objects that select pods, and ingresses the Ingresses by the Services that they lead to.
	selecting selectorIndex[*object]
	ingresses map[objectID][]*object
}

func (c *conversion) indexReferences() *references {
	r := &references{c: c, ingresses: map[objectID][]*object{}}
	for _, o := range c.objects {
		spec := jsontree.Map(o.Object, "spec")
		switch {
		case o.id.isBuiltin(kinds.Service):
			r.addSelector(o, "spec.selector", map[string]any{"matchLabels": jsontree.Map(spec, "selector")})
		case o.id.isBuiltin(kinds.PodDisruptionBudget) && jsontree.Map(spec, "selector") != nil:
			r.addSelector(o, "spec.selector", jsontree.Map(spec, "selector"))
		case o.id.isBuiltin(kinds.NetworkPolicy):
			r.addSelector(o, "spec.podSelector", jsontree.Map(spec, "podSelector"))
		case o.id.isBuiltin(kinds.Ingress):
			jsontree.Walk(spec, func(key string, fields map[string]any) {
				if key == "backend" || key == "defaultBackend" {
					service := builtinID(kinds.Service, o.id.namespace, cmp.Or(jsontree.String(fields, "service", "name"), jsontree.String(fields, "serviceName")))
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
	if err == nil && o.id.kind == kinds.Service {
		selector.MatchLabels = podspec.NewServiceSelector(selector.MatchLabels)
		if len(selector.MatchLabels) == 0 {
			return
		}
	}
	if err == nil {
		err = r.selecting.add(objectID{namespace: o.id.namespace}, &selector, o)
	}
	if err != nil {
		r.c.fail(o.doc, o.field(field), "not a valid selector: %v", err)
	}
}

// of returns the objects in the input that belong with these pods. The value is true for those that Shoal finds by
// itself; the others must be listed in dependencies.include.
func (r *references) of(namespace string, pods podspec.Pods) map[*object]bool {
	found := map[*object]bool{}
	add := func(kind, name string, automatic bool) {
		if o := r.c.byID[builtinID(kind, namespace, name)]; o != nil {
			found[o] = found[o] || automatic
		}
	}
	for _, ref := range pods.References {
		add(ref.Kind, ref.Name, true)
	}
	for _, o := range r.selecting.find(pods.Labels, objectID{namespace: namespace}) {
		found[o] = o.id.kind == kinds.Service
		for _, ingress := range r.ingresses[o.id] {
			found[ingress] = false
			for _, tls := range jsontree.List(ingress.Object, "spec", "tls") {
				add(kinds.Secret, jsontree.String(tls, "secretName"), false)
			}
		}
	}
	return found
}
