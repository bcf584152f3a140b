package adopt

import (
	"cmp"
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// includable are the kinds that dependencies.include can name without a further grant.
var includable = []string{kinds.Ingress, kinds.NetworkPolicy, kinds.PodDisruptionBudget}

func apiVersionOf(ref v1.ObjectRef) string {
	return cmp.Or(ref.APIVersion, kinds.APIVersions[ref.Kind], "v1")
}

// requiredObject is an object that some of the copies depend on.
type requiredObject struct {
	ref v1.ObjectRef
	// neededBy holds the members that need it, and found the object in those of them that have it.
	neededBy []*member
	found    []memberObject
}

// requiredObjects returns what the controller would copy along with the workload, by kind and name.
func (p *Plan) requiredObjects(ctx context.Context) ([]*requiredObject, error) {
	// A Service that one member has would, once on the host, be copied to all.
	var services []v1.ObjectRef
	referenced := map[*member][]v1.ObjectRef{}
	for _, c := range p.copies {
		pods, err := podsOf(c.Unstructured)
		if err != nil {
			return nil, err
		}
		for _, ref := range pods.References {
			// Other kinds, such as ResourceClaimTemplate, need a grant. Adoption takes them only from dependencies.include.
			if kinds.APIVersions[ref.Kind] != "" {
				referenced[c.member] = append(referenced[c.member], v1.ObjectRef{Kind: ref.Kind, Name: ref.Name})
			}
		}
		all, err := c.member.list(ctx, c.GetNamespace(), "v1", kinds.Service)
		if err != nil {
			return nil, err
		}
		for _, service := range all {
			selector, _, _ := unstructured.NestedStringMap(service.Object, "spec", "selector")
			if podspec.NewServiceSelector(selector).Selects(pods.Labels) {
				services = append(services, refTo(service.Unstructured))
			}
		}
	}
	if err := p.restoreIncluded(ctx, services); err != nil {
		return nil, err
	}

	dependencies := p.Workload.WorkloadSpec().Dependencies
	var companions []v1.ObjectRef
	if p.application != nil {
		companions = p.application.companions
	}
	required := map[string]*requiredObject{}
	for _, c := range p.copies {
		refs := slices.Concat(dependencies.Include, companions, services, referenced[c.member])
		for i := 0; i < len(refs); i++ {
			ref := refs[i]
			key := ref.Kind + "/" + ref.Name
			n := cmp.Or(required[key], &requiredObject{ref: ref})
			if podspec.CreatedByKubernetes(schema.GroupKind{Kind: ref.Kind}, ref.Name) || slices.Contains(n.neededBy, c.member) ||
				slices.ContainsFunc(dependencies.Local, func(local v1.ObjectRef) bool { return sameObject(local, ref) }) {
				continue
			}
			object, err := c.member.get(ctx, c.GetNamespace(), ref)
			if err != nil {
				return nil, err
			}
			required[key] = n
			n.neededBy = append(n.neededBy, c.member)
			if object != nil {
				n.found = append(n.found, memberObject{object, c.member})
				refs = append(refs, pullSecretsOf(object)...)
			}
		}
	}
	var sorted []*requiredObject
	for _, key := range slices.Sorted(maps.Keys(required)) {
		sorted = append(sorted, required[key])
	}
	return sorted, nil
}

func pullSecretsOf(object *unstructured.Unstructured) (refs []v1.ObjectRef) {
	for _, name := range render.PullSecrets(object) {
		refs = append(refs, v1.ObjectRef{Kind: kinds.Secret, Name: name})
	}
	return refs
}

func podLabels(native *unstructured.Unstructured) labels.Set {
	set, _, _ := unstructured.NestedStringMap(native.Object, "spec", "template", "metadata", "labels")
	return set
}

func podsOf(object *unstructured.Unstructured) (podspec.Pods, error) {
	kind := kinds.OfNative(object.GetKind())
	native := kind.NewNative()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, native); err != nil {
		return podspec.Pods{}, err
	}
	return podspec.PodsOf(native, kind.Template(native)), nil
}

// restoreIncluded rebuilds a lost dependencies.include from the marked objects that concern the pods or their Services.
func (p *Plan) restoreIncluded(ctx context.Context, services []v1.ObjectRef) error {
	include := &p.Workload.WorkloadSpec().Dependencies.Include
	for _, c := range p.copies {
		if p.stored != nil || !c.isManaged() {
			continue
		}
		for _, kind := range includable {
			all, err := c.member.list(ctx, c.GetNamespace(), kinds.APIVersions[kind], kind)
			if err != nil {
				return err
			}
			for _, object := range all {
				if ref := refTo(object.Unstructured); object.isManaged() && !slices.Contains(*include, ref) && appliesTo(object, c, services) {
					*include = append(*include, ref)
				}
			}
		}
	}
	return nil
}

func appliesTo(object, c memberObject, services []v1.ObjectRef) (found bool) {
	jsontree.Walk(object.Object["spec"], func(key string, value fields) {
		if key == "service" && slices.Contains(services, v1.ObjectRef{Kind: kinds.Service, Name: jsontree.String(value, "name")}) {
			found = true
		}
	})
	for _, key := range []string{"selector", "podSelector"} {
		var selector metav1.LabelSelector
		if given := jsontree.Map(object.Object, "spec", key); given != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(given, &selector) == nil {
			parsed, err := metav1.LabelSelectorAsSelector(&selector)
			found = found || err == nil && parsed.Matches(podLabels(c.Unstructured))
		}
	}
	return found
}
