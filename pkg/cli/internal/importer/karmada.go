package importer

import (
	"cmp"
	"slices"
	"strings"

	"shoal.dev/shoal/internal/kinds"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// How specifically a resource selector names an object.
const (
	matchesKind = iota
	matchesLabels
	matchesName
)

// clusterFieldLabels holds the member labels that stand in for the fields of a Karmada Cluster.
var clusterFieldLabels = map[string]string{"region": corev1.LabelTopologyRegion, "zone": corev1.LabelTopologyZone, "provider": "provider"}

// karmadaPolicy is a policy of one of the four kinds. Either propagation or override is set.
type karmadaPolicy struct {
	at          location
	name        string
	clusterWide bool
	propagation *propagationSpec
	override    *overrideSpec
	selectors   []*karmadaSelector
}

type karmadaSelector struct {
	resourceSelector
	policy      *karmadaPolicy
	specificity int
	used        bool
}

// placeKarmada applies Karmada's policies to the objects that they select.
func (c *conversion) placeKarmada() {
	var index selectorIndex[*karmadaSelector]
	policies := c.readKarmadaPolicies(&index)
	propagates := slices.ContainsFunc(policies, func(p *karmadaPolicy) bool { return p.propagation != nil })
	for _, o := range c.objects {
		propagation, overrides := matchingPolicies(&index, o)
		switch {
		case propagation != nil && o.placed != nil:
			c.fail(o.doc, "metadata", "is placed both by itself and by %s (%s); import one of the two", propagation.at.doc.Title(), propagation.at.doc.Source)
		case propagation != nil:
			propagation.propagate(o, overrides)
		default:
			if o.workload != nil && o.placed == nil && (propagates || len(overrides) > 0) {
				c.warn(o.doc, "spec.replicas", "no propagation policy in the input selects this workload; Shoal divides it over all members")
			}
			applyOverridePolicies(o, overrides)
		}
		if propagation != nil || len(overrides) > 0 {
			c.warnOfCounts(o)
		}
	}
	for _, policy := range policies {
		policy.reportUnused()
	}
}

func (c *conversion) readKarmadaPolicies(index *selectorIndex[*karmadaSelector]) []*karmadaPolicy {
	var policies []*karmadaPolicy
	for _, o := range c.policies {
		if o.id.group != karmadaPolicyGroup {
			continue
		}
		p := &karmadaPolicy{at: c.at(o.doc, "spec"), name: o.id.name, clusterWide: strings.HasPrefix(o.id.kind, "Cluster")}
		var selectors []resourceSelector
		if strings.HasSuffix(o.id.kind, "OverridePolicy") {
			p.override = &overrideSpec{}
			if !c.decodeSpec(o.doc, p.override) {
				continue
			}
			selectors = p.override.ResourceSelectors
			if len(selectors) == 0 {
				selectors = []resourceSelector{{}}
			}
		} else {
			p.propagation = &propagationSpec{}
			if !c.decodeSpec(o.doc, p.propagation) {
				continue
			}
			selectors = p.propagation.ResourceSelectors
		}
		for i, s := range selectors {
			at := p.at.in("resourceSelectors[%d]", i)
			if (s.APIVersion == "" || s.Kind == "") && (p.override == nil || len(p.override.ResourceSelectors) > 0) {
				at.fail("needs an apiVersion and a kind")
			}
			if !p.clusterWide {
				s.Namespace = o.id.namespace
			}
			selector := &karmadaSelector{resourceSelector: s, policy: p}
			if s.Name != "" {
				selector.specificity, s.LabelSelector = matchesName, nil
			} else if s.LabelSelector != nil {
				selector.specificity = matchesLabels
			}
			if err := index.add(newObjectID(s.APIVersion, s.Kind, s.Namespace, s.Name), s.LabelSelector, selector); err != nil {
				at.in("labelSelector").fail("%v", err)
			}
			p.selectors = append(p.selectors, selector)
		}
		policies = append(policies, p)
	}
	return policies
}

// matchingPolicies returns the propagation policy that wins an object, and its override policies in Karmada's order.
func matchingPolicies(index *selectorIndex[*karmadaSelector], o *object) (propagation *karmadaPolicy, overrides []*karmadaPolicy) {
	var scopes []objectID
	for _, namespace := range sortedSet([]string{"", o.id.namespace}) {
		scopes = append(scopes, objectID{namespace, "", o.id.kind, o.id.group}, objectID{namespace, o.id.name, o.id.kind, o.id.group})
		if o.id.isBuiltin() && o.id.kind != kinds.Namespace {
			scopes = append(scopes, objectID{namespace: namespace})
		}
	}
	specificity := map[*karmadaPolicy]int{}
	var propagations []*karmadaPolicy
	for _, s := range index.find(o.GetLabels(), scopes...) {
		if _, seen := specificity[s.policy]; !seen && s.policy.propagation != nil {
			propagations = append(propagations, s.policy)
		} else if !seen {
			overrides = append(overrides, s.policy)
		}
		s.used = true
		specificity[s.policy] = max(specificity[s.policy], s.specificity)
	}
	scopeRank := func(p *karmadaPolicy) int {
		if p.clusterWide {
			return 0
		}
		return 1
	}
	slices.SortFunc(overrides, func(a, b *karmadaPolicy) int {
		return cmp.Or(scopeRank(a)-scopeRank(b), specificity[a]-specificity[b], cmp.Compare(a.name, b.name))
	})
	if len(propagations) == 0 {
		return nil, overrides
	}
	return slices.MinFunc(propagations, func(a, b *karmadaPolicy) int {
		return cmp.Or(scopeRank(b)-scopeRank(a), cmp.Compare(b.propagation.Priority, a.propagation.Priority),
			specificity[b]-specificity[a], cmp.Compare(a.name, b.name))
	}), overrides
}

func (p *karmadaPolicy) reportUnused() {
	if !slices.ContainsFunc(p.selectors, func(s *karmadaSelector) bool { return s.used }) {
		wanted := "nothing that this policy selects"
		if len(p.selectors) > 0 && p.selectors[0].Name != "" {
			wanted = "no " + p.selectors[0].Kind + " " + strings.TrimPrefix(p.selectors[0].Namespace+"/"+p.selectors[0].Name, "/")
		}
		p.at.in("resourceSelectors").fail("the input has %s; add its file with another -f, and give -n for objects that name no namespace", wanted)
		return
	}
	for i, s := range p.selectors {
		if !s.used {
			p.at.in("resourceSelectors[%d]", i).warn("selects no %s in the input; left out", s.Kind)
		}
	}
}

// memberSet takes a nil affinity to hold every member.
func (a *clusterAffinity) memberSet(at location) memberSet {
	if a == nil {
		return memberSet{}
	}
	for _, name := range slices.Concat(a.ClusterNames, a.Exclude) {
		checkedName(at, name)
	}
	set := checkedSelector(at.in("labelSelector"), a.LabelSelector).intersect(memberSet{except: sortedSet(a.Exclude)})
	if len(a.ClusterNames) > 0 {
		set = set.intersect(membersNamed(a.ClusterNames...))
	}
	for i, r := range a.FieldSelector.MatchExpressions {
		at := at.in("fieldSelector.matchExpressions[%d]", i)
		label, known := clusterFieldLabels[r.Key]
		if !known {
			at.fail("the key must be provider, region or zone")
			continue
		}
		at.warn("a MemberCluster has no %s field, so this now selects by the label %s; give the members that label", r.Key, label)
		r.Key = label
		set = set.intersect(checkedSelector(at, &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{r}}))
	}
	return set
}
