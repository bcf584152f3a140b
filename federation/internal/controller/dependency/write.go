package dependency

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/klog/v2"

	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func (p *pass) client() dynamic.ResourceInterface {
	return p.view.Connection.Dynamic.Resource(p.resource).Namespace(p.namespace)
}

// permitted asks anew whether a workload still stands behind the write.
func (p *pass) permitted() bool {
	p.keeper.mu.Lock()
	defer p.keeper.mu.Unlock()
	return p.mayWrite(p.namespace) && slices.ContainsFunc(p.parties, func(party party) bool {
		return party.variant == p.winner.variant && p.item.needs[party.key] == party.need && party.request.writesOn(p.view.Connection)
	})
}

// reconcile makes the member's object what it should be.
func (p *pass) reconcile(ctx context.Context, found state) {
	h := &p.item.history
	manifest := p.desiredOver(ctx, found)
	if manifest == nil || h.satisfied(found, manifest) {
		return
	}
	// The shelf may be behind, not least behind Shoal's own last write.
	live, version, err := p.look(ctx, p.resource, p.address)
	if err != nil {
		p.fail(found, err)
		return
	}
	if live != found {
		found = live
		if manifest = p.desiredOver(ctx, found); manifest == nil || h.satisfied(found, manifest) {
			return
		}
	}
	intended := stateOf(manifest.Object()).marks
	switch {
	case !p.permitted():
		p.blocks = !found.exists()
		return
	case found.exists() && h.refusedOn == found && h.refused == intended:
		p.note = h.refusal
		return
	case h.written.marks == intended && !h.mayRepair(time.Now()):
		p.again = true
		p.note = fmt.Sprintf("something in the member keeps changing %s; stop it, or list the object in dependencies.local", p.ref)
		return
	}

	written, err := p.apply(ctx, manifest, found, version)
	if found.managed && isImmutable(p.ref, err) {
		written, err = p.replace(ctx, manifest, found, version)
	}
	if err != nil {
		p.fail(found, err)
		if found.exists() && apierrors.IsInvalid(err) {
			p.again = false
			h.refusal, h.refused, h.refusedOn = p.note, intended, found
		}
		return
	}
	h.written = stateOf(written)
	klog.FromContext(ctx).V(1).Info("Copied a dependency", "namespace", p.namespace, "object", p.String())
}

func (p *pass) fail(found state, err error) {
	_, answered := statusOf(err)
	p.again, p.blocks = true, !found.exists()
	p.undecided = !answered || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsTooManyRequests(err)
	p.note = fmt.Sprintf("%s was refused: %s", p.ref, explain(p.ref, err))
	if found.exists() {
		p.note = fmt.Sprintf("%s stays as it is, for the change was refused: %s", p.ref, explain(p.ref, err))
	}
}

// apply writes only over the very object that was looked at, or only where there is none.
func (p *pass) apply(ctx context.Context, manifest render.Manifest, found state, version string) (*unstructured.Unstructured, error) {
	if found.exists() && !found.managed {
		return protocol.ApplyAndAdopt(applier{ctx, p}, manifest, found.uid, version, nil)
	}
	return protocol.ApplyIfUnchanged(applier{ctx, p}, manifest, found.uid, version)
}

// applier is the protocol.Applier for a dependency.
type applier struct {
	ctx context.Context
	*pass
}

func (a applier) Apply(manifest render.Manifest, dryRun bool) (*unstructured.Unstructured, error) {
	options := metav1.ApplyOptions{FieldManager: v1.FieldManager, Force: true}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return a.client().Apply(a.ctx, a.address.name, manifest.Object(), options)
}

func (a applier) MergePatch(patch map[string]any) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return a.client().Patch(a.ctx, a.address.name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: v1.FieldManager})
}

func (a applier) CreateNamespace() error {
	namespace, err := a.keeper.host.kube.CoreV1().Namespaces().Get(a.ctx, a.namespace, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return a.view.Connection.CreateNamespace(a.ctx, a.namespace, render.CopiedLabels(namespace.Labels))
}

// isImmutable is true where only a new object can take a change, and making one loses nothing. A new Service would lose
// its addresses, and a new claim its data.
func isImmutable(r ref, err error) bool {
	return (r.kind == configMapKind || r.kind == secretKind) && apierrors.IsInvalid(err) && strings.Contains(err.Error(), "field is immutable")
}

func (p *pass) replace(ctx context.Context, manifest render.Manifest, found state, version string) (*unstructured.Unstructured, error) {
	// A creation is validated and admitted before it finds the name taken.
	manifest.Require("", "")
	_, err := p.client().Create(ctx, manifest.Object(), metav1.CreateOptions{FieldManager: v1.FieldManager, DryRun: []string{metav1.DryRunAll}})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	if err := p.delete(ctx, p.resource, p.address, found.uid, version); err != nil {
		return nil, err
	}
	written, err := p.apply(ctx, manifest, state{}, "")
	if err == nil && found.spared {
		err = p.spare(ctx, p.resource, p.address, written.GetResourceVersion())
	}
	return written, err
}
