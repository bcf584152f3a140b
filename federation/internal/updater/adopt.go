package updater

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render/jsontree"
)

// adopt applies the manifest to an object that is not Shoal's yet. It refuses if that would restart a pod.
func (r *request) adopt(resourceVersion string) (kinds.Native, error) {
	live, err := r.Get()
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
	return protocol.ApplyAndAdopt(r, r.Renderer.Manifest(r.Write), r.From.UID, resourceVersion, keepsPods)
}

// templateOf returns an object that has only the pod template, in its place.
func templateOf(native kinds.Native) map[string]any {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(native) // A built-in kind always converts.
	return map[string]any{"spec": map[string]any{"template": jsontree.Map(fields, "spec", "template")}}
}
