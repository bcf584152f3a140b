package importer

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// nameFields lists the keys in a pod spec under which an object is named, with its kind and the key of its name.
var nameFields = map[string]struct{ kind, key string }{
	"configMap":             {kindConfigMap, "name"},
	"configMapRef":          {kindConfigMap, "name"},
	"configMapKeyRef":       {kindConfigMap, "name"},
	"secret":                {kindSecret, "name"},
	"secretRef":             {kindSecret, "name"},
	"secretKeyRef":          {kindSecret, "name"},
	"nodePublishSecretRef":  {kindSecret, "name"},
	"imagePullSecrets":      {kindSecret, "name"},
	"azureFile":             {kindSecret, "secretName"},
	"persistentVolumeClaim": {kindClaim, "claimName"},
}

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
		spec := mapAt(o.Object, "spec")
		switch {
		case o.id.isNative(kindService) && len(mapAt(spec, "selector")) > 0:
			r.addSelector(o, "spec.selector", map[string]any{"matchLabels": spec["selector"]})
		case o.id.isNative(kindBudget) && mapAt(spec, "selector") != nil:
			r.addSelector(o, "spec.selector", mapAt(spec, "selector"))
		case o.id.isNative(kindNetworkPolicy):
			r.addSelector(o, "spec.podSelector", mapAt(spec, "podSelector"))
		case o.id.isNative(kindIngress):
			walk(spec, "", func(key string, fields map[string]any) {
				if key == "backend" || key == "defaultBackend" {
					service := nativeID(kindService, o.id.namespace, cmp.Or(stringAt(fields, "service", "name"), stringAt(fields, "serviceName")))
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
	for _, ref := range Named(w.Object) {
		add(ref.Kind, ref.Name, true)
	}
	for _, o := range r.selecting.find(w.workload.template.Labels, identity{namespace: w.id.namespace}) {
		found[o] = o.id.kind == kindService
		for _, ingress := range r.ingresses[o.id] {
			found[ingress] = false
			for _, tls := range listAt(ingress.Object, "spec", "tls") {
				add(kindSecret, stringAt(tls, "secretName"), false)
			}
		}
	}
	return found
}

// Named returns the objects that a Deployment, a ReplicaSet or a StatefulSet names, in no order and some more than once.
func Named(workload map[string]any) (refs []v1.ObjectRef) {
	add := func(kind, name string) {
		if name != "" {
			refs = append(refs, v1.ObjectRef{Kind: kind, Name: name})
		}
	}
	pod := valueAt(workload, "spec", "template", "spec")
	walk(pod, "", func(key string, fields map[string]any) {
		if field, names := nameFields[key]; names {
			add(field.kind, cmp.Or(stringAt(fields, field.key), stringAt(fields, "secretName")))
		}
	})
	add(kindServiceAccount, cmp.Or(stringAt(pod, "serviceAccountName"), stringAt(pod, "serviceAccount")))
	add(kindService, stringAt(pod, "subdomain"))
	add(kindService, stringAt(workload, "spec", "serviceName"))
	return refs
}

func accountOf(pod *corev1.PodSpec) string {
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount)
}

// walk visits each object below value, with the key under which it, or the list that holds it, lies.
func walk(value any, key string, visit func(key string, fields map[string]any)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(item, key, visit)
		}
	case map[string]any:
		visit(key, value)
		for key, field := range value {
			walk(field, key, visit)
		}
	}
}
