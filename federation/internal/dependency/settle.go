package dependency

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/federation/internal/observe"
	"shoal.dev/shoal/internal/render"
)

// party is a need, with what its workload could do when a pass began.
type party struct {
	*need
	basis
	key     observe.Owner
	created int64
	write   bool
}

// title is how a workload is named in marks and messages.
func title(key observe.Owner) string { return "Fleet" + key.Kind + "/" + key.Name }

// pass is one look at one item.
type pass struct {
	visit
	address
	item     *item
	parties  []party
	resource schema.GroupVersionResource
	source   *unstructured.Unstructured

	// The rest is what the pass has found. The verdict holds for all parties.
	verdict
	// undecided is true when there is no verdict yet, and again when the pass is to be repeated even if nothing changes.
	undecided, again bool
	missing          bool
	pullSecrets      []string
	// winner is the party whose overrides apply, and failures are those of the others, by variant.
	winner   *party
	failures map[string]error
}

func (v visit) settle(ctx context.Context, at address) (done bool) {
	p := &pass{visit: v, address: at}
	if p.begin() {
		p.run(ctx)
		p.publish()
	}
	return !p.again
}

func (p *pass) begin() bool {
	p.keeper.mu.Lock()
	defer p.keeper.mu.Unlock()
	if p.item = p.outpost.item(p.address); p.item == nil {
		return false
	}
	if p.bays[p.namespace][p.kind].removing == p.address.name {
		p.again = true
		return false
	}
	for key, n := range p.item.needs {
		if r := n.request; n.reason != local {
			p.parties = append(p.parties, party{n, r.basis, key, r.created, r.writesOn(p.view.Connection)})
		}
	}
	// Any event on the host from now on may be news.
	p.item.sourceVersion, p.pullSecrets = "", p.item.pullSecrets
	return len(p.parties) > 0
}

func (p *pass) run(ctx context.Context) {
	var err error
	if p.resource, err = p.keeper.host.resourceOf(ctx, p.kind); errors.Is(err, errBarred) || errors.Is(err, errNotGranted) {
		p.warning, p.again = fmt.Sprintf("%s is not copied: %v", p.ref, err), errors.Is(err, errNotGranted)
		return
	}
	var found state
	var unreadable error
	if err == nil {
		if found, unreadable = p.shelf(p.namespace, p.kind, p.resource).get(p.address.name); errors.Is(unreadable, errNotListed) {
			p.undecided = true
			return
		}
		p.source, err = p.keeper.host.read(ctx, p.resource, p.address)
	}
	switch {
	case err != nil:
		_, answered := statusOf(err)
		p.undecided, p.again, p.blocks = !answered, true, !found.exists()
		p.warning = fmt.Sprintf("%s cannot be read on the host: %s", p.ref, explain(p.ref, err))
	case p.source == nil:
		p.missing = true
		p.keepPullSecrets(ctx, found)
	case isToken(p.source):
		p.warning = fmt.Sprintf("%s is not copied: it holds a token for the host; make one in each member, and list it in dependencies.local", p.ref)
	case p.isHost():
		if slices.ContainsFunc(p.parties, func(party party) bool { return party.variant != "" }) {
			p.note = fmt.Sprintf("%s is the host's original here, and takes no override", p.ref)
		}
	case unreadable != nil:
		p.blocks, p.note = true, fmt.Sprintf("%s cannot be copied: %s", p.ref, explainRead(unreadable))
	default:
		p.reconcile(ctx, found)
	}
}

// keepPullSecrets reads them from a ServiceAccount that stays in the member as it is.
func (p *pass) keepPullSecrets(ctx context.Context, found state) {
	if p.kind != accountKind || !found.managed {
		p.pullSecrets = nil
		return
	}
	account, err := p.client().Get(ctx, p.address.name, metav1.GetOptions{})
	if err != nil {
		p.undecided, p.again = true, true
		return
	}
	p.pullSecrets = pullSecretsOf(account)
}

func (p *pass) anyWriter(may func(basis) bool) bool {
	return slices.ContainsFunc(p.parties, func(party party) bool { return party.write && may(party.basis) })
}

// plan returns what the member should hold, or nil if what it has must be left as it is.
func (p *pass) plan(ctx context.Context, found state) render.Manifest {
	switch {
	case !found.exists():
	case found.deleting:
		p.blocks, p.note = true, fmt.Sprintf("%s is being deleted in the member, and is copied again once it has gone", p.ref)
		return nil
	case !found.managed && (found.controlled || !p.anyWriter(func(b basis) bool { return b.adopts })):
		p.note, p.pullSecrets = fmt.Sprintf("uses the member's own %s", p.ref), nil
		return nil
	case found.managed && found.host != p.keeper.host.id && !p.anyWriter(func(b basis) bool { return b.succeeds }):
		p.note, p.pullSecrets = fmt.Sprintf("uses the %s that another host keeps there", p.ref), nil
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

// awaitsIncumbent is true when the object has the overrides of a workload whose copy is there, but is not declared.
func (p *pass) awaitsIncumbent(found state) bool {
	kind, name, _ := strings.Cut(strings.TrimPrefix(found.overriddenBy, "Fleet"), "/")
	key := observe.Owner{Kind: kind, Namespace: p.namespace, Name: name}
	if !slices.Contains(nativeKinds, kind) || slices.ContainsFunc(p.parties, func(party party) bool { return party.key == key }) {
		return false
	}
	if c := p.view.Objects.Get(key); c == nil || !c.Managed {
		return false
	}
	p.keeper.mu.Lock()
	defer p.keeper.mu.Unlock()
	return p.keeper.declarations[key.Namespace][key].find(p.outpost) == nil || p.item.needs[key] != nil && p.item.needs[key].reason != local
}

// choose applies the overrides of one party: the one that had its way before, or else the oldest that has any. If
// those fail, the object stays as it is; the next party has a turn only while there is none.
func (p *pass) choose(found state) *unstructured.Unstructured {
	rank := func(party party) int {
		switch {
		case party.variant == "":
			return 2
		case title(party.key) == found.overriddenBy:
			return 0
		}
		return 1
	}
	slices.SortFunc(p.parties, func(a, b party) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.created, b.created), cmp.Compare(a.key.Name, b.key.Name), cmp.Compare(a.key.Kind, b.key.Kind))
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
		if p.failures[party.variant] = err; found.exists() && party.variant != "" && rank(party) == 0 {
			break
		}
	}
	p.blocks = !found.exists()
	return nil
}

// verdictFor tells one party what concerns it.
func (p *pass) verdictFor(party party) verdict {
	v := p.verdict
	switch failure := p.failures[party.variant]; {
	case p.missing && party.reason >= required:
		v.warning = fmt.Sprintf("%s is not on the host; create it there, or list it in dependencies.local", p.ref)
	case failure != nil:
		v = verdict{blocks: true, note: fmt.Sprintf("an override of %s does not apply", p.ref), warning: failure.Error()}
	case p.winner != nil && p.winner.variant != party.variant:
		v.warning = fmt.Sprintf("%s is shared with %s, whose overrides for it differ and win; give both the same, or each its own %s",
			p.ref, title(p.winner.key), p.kind.Kind)
	}
	if !party.current {
		v.warning = ""
	}
	return v
}

func (p *pass) publish() {
	k := p.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	if p.undecided {
		return
	}
	if p.source != nil {
		p.item.sourceVersion = p.source.GetResourceVersion()
	}
	if !slices.Equal(p.item.pullSecrets, p.pullSecrets) {
		p.item.pullSecrets = p.pullSecrets
		for _, n := range p.item.needs {
			n.request.unsettle()
		}
	}
	for _, party := range p.parties {
		if v := p.verdictFor(party); !party.settled || party.verdict != v {
			party.settled, party.verdict = true, v
			k.wake(party.key)
		}
	}
}
