package dependency

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"shoal.dev/shoal/internal/kinds"
)

const (
	// includeRole gathers the operator's grants on the host. It alone counts, whatever else the controller may read.
	includeRole = "shoal-controller-include"
	// grantsTTL is how long a change to that role may go unnoticed.
	grantsTTL = 2 * time.Second
	// discoveryTTL is how long a granted kind may go unnoticed after its CRD was installed.
	discoveryTTL = 30 * time.Second
)

var (
	configMapKind     = schema.GroupKind{Kind: "ConfigMap"}
	secretKind        = schema.GroupKind{Kind: "Secret"}
	accountKind       = schema.GroupKind{Kind: "ServiceAccount"}
	serviceKind       = schema.GroupKind{Kind: "Service"}
	claimKind         = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	ingressKind       = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	networkPolicyKind = schema.GroupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"}
	budgetKind        = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
)

// resources says where each of some kinds is served.
type resources map[schema.GroupKind]schema.GroupVersionResource

// builtIn holds the kinds that need no grant.
var builtIn = resources{
	configMapKind:     {Version: "v1", Resource: "configmaps"},
	secretKind:        {Version: "v1", Resource: "secrets"},
	accountKind:       {Version: "v1", Resource: "serviceaccounts"},
	serviceKind:       {Version: "v1", Resource: "services"},
	claimKind:         {Version: "v1", Resource: "persistentvolumeclaims"},
	ingressKind:       {Group: "networking.k8s.io", Version: "v1", Resource: "ingresses"},
	networkPolicyKind: {Group: "networking.k8s.io", Version: "v1", Resource: "networkpolicies"},
	budgetKind:        {Group: "policy", Version: "v1", Resource: "poddisruptionbudgets"},
}

// podsRunWithout is true of the kinds that pods can safely start without. Their refusal must not delay a failover.
func podsRunWithout(kind schema.GroupKind) bool {
	return kind == serviceKind || kind == ingressKind || kind == budgetKind
}

// grants reports whether the rules let Shoal read and watch a resource. A wildcard does not reach RBAC's own kinds.
func grants(rules []rbacv1.PolicyRule, resource schema.GroupResource) bool {
	if resource.Group == rbacv1.GroupName {
		rules = slices.DeleteFunc(slices.Clone(rules), func(rule rbacv1.PolicyRule) bool {
			return !slices.Contains(rule.APIGroups, resource.Group) || !slices.Contains(rule.Resources, resource.Resource)
		})
	}
	covered, _ := rbacvalidation.Covers(rules, []rbacv1.PolicyRule{{
		APIGroups: []string{resource.Group}, Resources: []string{resource.Resource}, Verbs: []string{"get", "list", "watch"},
	}})
	return covered
}

var (
	errNeverCopied = errors.New("objects of this kind cannot be dependencies")
	errNotGranted  = errors.New("its kind is not granted; check kind and apiVersion, which must be of a namespaced kind, " +
		"or have the operator grant it with shoal install --allow-kinds")
)

// grantedKinds knows the kinds that may be copied from the host.
type grantedKinds struct {
	kube kubernetes.Interface

	mu                   sync.Mutex
	granted              resources
	roleVersion          string
	readAt, discoveredAt time.Time
}

func (g *grantedKinds) resourceOf(ctx context.Context, kind schema.GroupKind) (schema.GroupVersionResource, error) {
	resource, found := builtIn[kind]
	switch {
	case found:
		return resource, nil
	case kinds.NeverCopied(kind):
		return resource, errNeverCopied
	}
	all, err := g.resources(ctx)
	if err != nil {
		return resource, err
	}
	if resource, found = all[kind]; !found {
		return resource, errNotGranted
	}
	return resource, nil
}

// resources returns the built-in and the granted kinds, each in the version that the host prefers.
func (g *grantedKinds) resources(ctx context.Context) (resources, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.readAt) < grantsTTL {
		return g.granted, nil
	}
	role, err := g.kube.RbacV1().ClusterRoles().Get(ctx, includeRole, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err), err == nil && len(role.Rules) == 0:
		g.granted, g.roleVersion = builtIn, ""
	case err != nil:
		return nil, fmt.Errorf("reading ClusterRole %s: %w", includeRole, err)
	case role.ResourceVersion != g.roleVersion || time.Since(g.discoveredAt) > discoveryTTL:
		served, err := g.kube.Discovery().ServerPreferredNamespacedResourcesWithContext(ctx)
		if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
			return nil, fmt.Errorf("listing the host's kinds: %w", err)
		}
		g.granted, g.roleVersion, g.discoveredAt = grantedOf(served, role.Rules), role.ResourceVersion, time.Now()
	}
	g.readAt = time.Now()
	return g.granted, nil
}

func grantedOf(served []*metav1.APIResourceList, rules []rbacv1.PolicyRule) resources {
	granted := resources{}
	for _, list := range served {
		for _, r := range list.APIResources {
			kind := schema.FromAPIVersionAndKind(list.GroupVersion, r.Kind)
			resource := kind.GroupVersion().WithResource(r.Name)
			if r.Namespaced && slices.Contains(r.Verbs, "watch") && !kinds.NeverCopied(kind.GroupKind()) && grants(rules, resource.GroupResource()) {
				granted[kind.GroupKind()] = resource
			}
		}
	}
	maps.Copy(granted, builtIn)
	return granted
}
