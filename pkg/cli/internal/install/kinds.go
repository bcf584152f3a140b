package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"shoal.dev/shoal/internal/kinds"
)

// kindsRoleName names the ClusterRole that holds the grants of --allow-kinds on the host.
const kindsRoleName = "shoal-controller-kinds"

// ResolveKinds finds the resources for --allow-kinds in a cluster, which is "host" or "member". Each name is a kind or a
// resource, as kubectl takes it, and needs its group only if several groups have it.
func ResolveKinds(ctx context.Context, cluster *discovery.DiscoveryClient, role string, names []string) ([]schema.GroupResource, error) {
	if len(names) == 0 {
		return nil, nil
	}
	served, err := cluster.ServerPreferredResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("listing the %s's kinds: %w", role, err)
	}
	var all []metav1.APIResource
	for _, list := range served {
		for _, r := range list.APIResources {
			r.Group = schema.FromAPIVersionAndKind(list.GroupVersion, r.Kind).Group
			all = append(all, r)
		}
	}
	var resources []schema.GroupResource
	for _, name := range names {
		resource, err := resolveKind(all, role, name)
		if err != nil {
			return nil, fmt.Errorf("--allow-kinds: %w", err)
		}
		if !slices.Contains(resources, resource) {
			resources = append(resources, resource)
		}
	}
	return resources, nil
}

func resolveKind(all []metav1.APIResource, role, name string) (schema.GroupResource, error) {
	wanted := schema.ParseGroupResource(strings.ToLower(strings.TrimSpace(name)))
	matches := slices.DeleteFunc(slices.Clone(all), func(r metav1.APIResource) bool {
		return wanted.Resource != r.Name && wanted.Resource != strings.ToLower(r.Kind) || wanted.Group != "" && wanted.Group != r.Group
	})
	var found []string
	for _, r := range matches {
		found = append(found, schema.GroupKind{Group: r.Group, Kind: r.Kind}.String())
	}
	switch {
	case len(matches) == 0:
		return wanted, fmt.Errorf("the %s has no kind %q\nInstall its CRD there first, or find its name with 'kubectl api-resources'", role, name)
	case slices.ContainsFunc(matches, func(r metav1.APIResource) bool {
		return kinds.NeverCopied(schema.GroupKind{Group: r.Group, Kind: r.Kind})
	}):
		return wanted, fmt.Errorf("%s cannot be a dependency, because Shoal uses that kind for its own work\nLeave it out", found[0])
	case len(matches) > 1:
		return wanted, fmt.Errorf("several groups of the %s have the kind %q\nName one of %s", role, name, strings.Join(slices.Sorted(slices.Values(found)), ", "))
	case !matches[0].Namespaced:
		return wanted, fmt.Errorf("%s is not namespaced, and Shoal copies only within a namespace\nLeave it out, and create such objects in each member", found[0])
	}
	return schema.GroupResource{Group: matches[0].Group, Resource: matches[0].Name}, nil
}

// KindsRole returns the ClusterRole that lets the controller read further kinds on the host.
func KindsRole(resources []schema.GroupResource) *unstructured.Unstructured {
	rules := []any{}
	for _, r := range resources {
		rules = append(rules, map[string]any{"apiGroups": []any{r.Group}, "resources": []any{r.Resource}, "verbs": []any{"get", "list", "watch"}})
	}
	role := &unstructured.Unstructured{Object: map[string]any{"rules": rules}}
	role.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind("ClusterRole"))
	role.SetName(kindsRoleName)
	role.SetLabels(map[string]string{"app.kubernetes.io/name": controllerName, "shoal.dev/aggregate-to-controller": "true"})
	return role
}
