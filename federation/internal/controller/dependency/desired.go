package dependency

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/render"
)

// desiredOver returns what the member should hold in place of what was found,
// or nil if what it has must be left as it is.
func (p *pass) desiredOver(ctx context.Context, found state) render.Manifest {
	switch {
	case !found.exists():
	case found.deleting:
		p.blocks = true
		p.note = fmt.Sprintf("%s is being deleted in the member, and is copied again once it has gone", p.ref)
		return nil
	case !found.managed && (found.controlled || !p.anyWriter(func(b basis) bool { return b.adopts })):
		p.note = fmt.Sprintf("uses the member's own %s", p.ref)
		p.pullSecrets = nil
		return nil
	case found.managed && found.host != p.keeper.host.id && !p.anyWriter(func(b basis) bool { return b.succeeds }):
		p.note = fmt.Sprintf("uses the %s that another host keeps there", p.ref)
		p.pullSecrets = nil
		return nil
	case p.awaitsIncumbent(found):
		// After a restart the workloads declare one by one. The first must not undo the overrides of a later one.
		p.undecided, p.again = found.host == p.keeper.host.id, true
		p.note = fmt.Sprintf("%s keeps the overrides of %s, which is not on this host", p.ref, found.overriddenBy)
		p.keepPullSecrets(ctx, found)
		return nil
	}

	desired := p.choose(found)
	if desired == nil {
		p.keepPullSecrets(ctx, found)
		return nil
	}
	p.pullSecrets = pullSecretsOf(desired)
	m := marks{host: p.keeper.host.id, intent: intentOf(p.source, desired, p.winner.variant)}
	m.included = found.included || slices.ContainsFunc(p.parties, func(party party) bool { return party.reason == included })
	if p.winner.variant != "" {
		m.overriddenBy = title(p.winner.key)
	}
	return m.putOn(desired)
}

func (p *pass) anyWriter(may func(basis) bool) bool {
	return slices.ContainsFunc(p.parties, func(party party) bool { return party.write && may(party.basis) })
}

// awaitsIncumbent is true when the object has the overrides of a workload whose copy is there, but is not declared.
func (p *pass) awaitsIncumbent(found state) bool {
	kind, name, _ := strings.Cut(strings.TrimPrefix(found.overriddenBy, "Fleet"), "/")
	key := capacity.WorkloadKey{Kind: kind, Namespace: p.namespace, Name: name}
	if !slices.Contains(nativeKinds, kind) || slices.ContainsFunc(p.parties, func(party party) bool { return party.key == key }) {
		return false
	}
	if c := p.view.Objects.Get(key); c == nil || !c.Managed {
		return false
	}
	p.keeper.mu.Lock()
	defer p.keeper.mu.Unlock()
	n := p.item.needs[key]
	declaredMeanwhile := n != nil && n.reason != local
	return declaredMeanwhile || p.keeper.declarations[key.Namespace][key].find(p.outpost) == nil
}

// choose applies the overrides of one party: the one that had its way before, or else the oldest that has any. If
// those fail, the object stays as it is; the next party has a turn only while there is none.
func (p *pass) choose(found state) *unstructured.Unstructured {
	const incumbent, withOverrides, without = 0, 1, 2
	rank := func(party party) int {
		switch {
		case party.variant == "":
			return without
		case title(party.key) == found.overriddenBy:
			return incumbent
		}
		return withOverrides
	}
	slices.SortFunc(p.parties, func(a, b party) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.created, b.created),
			cmp.Compare(a.key.Name, b.key.Name), cmp.Compare(a.key.Kind, b.key.Kind))
	})
	p.winner, p.failures = nil, map[string]error{}
	for i, party := range p.parties {
		if p.failures[party.variant] != nil || !found.exists() && !party.write {
			continue
		}
		desired, err := render.Dependency(render.Portable(p.source), render.Revision{Overrides: party.overrides}, p.view.Cluster)
		if err == nil && isToken(desired) {
			err = fmt.Errorf("spec.overrides: %s cannot be made a token", p.ref)
		}
		if err == nil {
			p.winner = &p.parties[i]
			return desired
		}
		p.failures[party.variant] = err
		if found.exists() && rank(party) == incumbent {
			break
		}
	}
	p.blocks = !found.exists()
	return nil
}

// isToken is true of a Secret that a cluster fills with a credential for itself.
func isToken(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().GroupKind() == secretKind && object.Object["type"] == string(corev1.SecretTypeServiceAccountToken)
}

func pullSecretsOf(account *unstructured.Unstructured) (names []string) {
	if account.GroupVersionKind().GroupKind() != accountKind {
		return nil
	}
	references, _ := account.Object["imagePullSecrets"].([]any)
	for _, reference := range references {
		fields, _ := reference.(map[string]any)
		if name, _ := fields["name"].(string); name != "" {
			names = append(names, name)
		}
	}
	return names
}
