package dependency

import (
	"context"
	"encoding/json"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func (o *objectScope) client() dynamic.ResourceInterface {
	return o.view.Connection.Dynamic.Resource(o.resource).Namespace(o.key.namespace)
}

// write applies the manifest only over the object that was found, at this version, or only where there is none.
func (o *objectScope) write(ctx context.Context, manifest render.Manifest, version string) (*unstructured.Unstructured, error) {
	found := o.in.found
	if found.exists() && o.key.kind == accountKind {
		live, err := applier{ctx, o}.Get()
		if err != nil {
			return nil, err
		}
		keepMembersPullSecrets(manifest, live)
	}
	if found.exists() && !found.managed {
		return protocol.ApplyAndAdopt(applier{ctx, o}, manifest, found.uid, version, nil)
	}
	if o.key.kind != configMapKind && o.key.kind != secretKind {
		return protocol.ApplyAndRepair(applier{ctx, o}, manifest, found.uid, version)
	}
	// Only these kinds can be replaced. A new Service would lose its addresses, and a new volume claim its data.
	written, err := protocol.ApplyIfUnchanged(applier{ctx, o}, manifest, found.uid, version)
	switch {
	case !found.managed || !apierrors.IsInvalid(err):
		return written, err
	case strings.Contains(err.Error(), "field is immutable"):
		return o.replace(ctx, manifest, version)
	}
	return protocol.ApplyAndRepair(applier{ctx, o}, manifest, found.uid, version)
}

func (o *objectScope) replace(ctx context.Context, manifest render.Manifest, version string) (*unstructured.Unstructured, error) {
	// The dry run shows that the member accepts the new object: validation and admission come before the name check.
	manifest.Require("", "")
	_, err := o.client().Create(ctx, manifest.Object(), metav1.CreateOptions{FieldManager: v1.FieldManager, DryRun: []string{metav1.DryRunAll}})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	if err := o.delete(ctx, o.resource, o.key, o.in.found.uid, version); err != nil {
		return nil, err
	}
	written, err := protocol.ApplyIfUnchanged(applier{ctx, o}, manifest, "", "")
	if err == nil && o.in.found.orphaned {
		err = o.markOrphaned(ctx, o.resource, o.key, written.GetResourceVersion())
	}
	return written, err
}

// applier is the protocol.Applier for a dependency.
type applier struct {
	ctx context.Context
	*objectScope
}

func (a applier) Apply(manifest render.Manifest, dryRun bool) (*unstructured.Unstructured, error) {
	options := metav1.ApplyOptions{FieldManager: v1.FieldManager, Force: true}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return a.client().Apply(a.ctx, a.key.name, manifest.Object(), options)
}

func (a applier) MergePatch(patch map[string]any) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return a.client().Patch(a.ctx, a.key.name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: v1.FieldManager})
}

func (a applier) Get() (*unstructured.Unstructured, error) {
	return a.client().Get(a.ctx, a.key.name, metav1.GetOptions{})
}

func (a applier) CreateNamespace() error {
	namespace, err := a.controller.host.kube.CoreV1().Namespaces().Get(a.ctx, a.key.namespace, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return a.view.Connection.CreateNamespace(a.ctx, a.key.namespace, render.CopiedLabels(namespace.Labels))
}
