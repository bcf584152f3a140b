package updater

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/render/jsontree"
)

// Adopt is Apply for an object that is not Shoal's yet. It refuses to restart a pod.
type Adopt struct{ Manifest func() render.Manifest }

func (a Adopt) attempt(ctx context.Context, w *Write, version string) (*protocol.Object, error) {
	manifest := a.Manifest()
	live, err := w.read(ctx)
	if err != nil {
		return nil, err
	}
	if owner := metav1.GetControllerOfNoCopy(live); owner != nil {
		return nil, protocol.Refusal{Err: fmt.Errorf("it is controlled by %s %s, which must release it first", owner.Kind, owner.Name)}
	}
	keepsPods := func(adopted kinds.Native) error {
		if paths := jsontree.Paths(jsontree.Differences(templateOf(live), templateOf(adopted))); len(paths) > 0 {
			return protocol.Refusal{Err: fmt.Errorf("adopting it would restart its pods, as the template differs in %s; "+
				"make the templates equal, or let shoal adopt write the overrides", strings.Join(paths, ", "))}
		}
		return nil
	}
	return w.digest(protocol.ApplyAndAdopt(applier{ctx: ctx, write: w}, manifest, w.From.UID, version, keepsPods))
}

// templateOf returns an object that has only the pod template, in its place.
func templateOf(native kinds.Native) map[string]any {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(native) // A built-in kind always converts.
	return map[string]any{"spec": map[string]any{"template": jsontree.Map(fields, "spec", "template")}}
}
