package dependency

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/kinds"
)

// party is a need, with what its workload could do when a pass began.
type party struct {
	*need
	basis
	key     capacity.WorkloadKey
	created int64
	write   bool
}

// title is how a workload is named in marks and messages.
func title(key capacity.WorkloadKey) string { return kinds.OfNative(key.Kind).Name + "/" + key.Name }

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
	p.item = p.outpost.item(p.address)
	if p.item == nil {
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
	p.item.sourceVersion = ""
	p.pullSecrets = p.item.pullSecrets
	return len(p.parties) > 0
}

func (p *pass) run(ctx context.Context) {
	var err error
	p.resource, err = p.keeper.host.resourceOf(ctx, p.kind)
	if errors.Is(err, errBarred) || errors.Is(err, errNotGranted) {
		p.warning = fmt.Sprintf("%s is not copied: %v", p.ref, err)
		p.again = errors.Is(err, errNotGranted)
		return
	}
	var found state
	var unreadable error
	if err == nil {
		found, unreadable = p.shelf(p.namespace, p.kind, p.resource).get(p.address.name)
		if errors.Is(unreadable, errNotListed) {
			p.undecided = true
			return
		}
		p.source, err = p.keeper.host.read(ctx, p.resource, p.address)
	}
	switch {
	case err != nil:
		_, answered := statusOf(err)
		p.undecided = !answered
		p.again = true
		p.blocks = !found.exists()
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
		p.blocks = true
		p.note = fmt.Sprintf("%s cannot be copied: %s", p.ref, explainRead(unreadable))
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
			n.request.invalidate()
		}
	}
	for _, party := range p.parties {
		if v := p.verdictFor(party); !party.settled || party.verdict != v {
			party.settled, party.verdict = true, v
			k.wake(party.key)
		}
	}
}
