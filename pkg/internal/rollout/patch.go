// Package rollout reads a workload's revisions and progress, and works out the patches that steer its rollout.
package rollout

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/internal/fleetview"
)

// annotationRestartedAt is kubectl's.
const annotationRestartedAt = "kubectl.kubernetes.io/restartedAt"

// Patch changes only the fields that it names, so it keeps those that this program does not know. An empty one
// changes nothing.
type Patch struct {
	Type types.PatchType
	Data []byte
}

type fields = map[string]any

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func encode(kind types.PatchType, content any) Patch {
	data, err := json.Marshal(content)
	utilruntime.Must(err)
	return Patch{kind, data}
}

func annotation(key, value string) fields { return fields{"annotations": fields{key: value}} }

// Annotate sets one of the workload's annotations.
func Annotate(key, value string) Patch {
	return encode(types.MergePatchType, fields{"metadata": annotation(key, value)})
}

// Stamp is a value that tells one request from the one before.
func Stamp(now time.Time) string { return now.UTC().Format(time.RFC3339Nano) }

// Pause keeps a changed template from reaching further members.
func Pause(w v1.Workload) (Patch, error) {
	if w.WorkloadSpec().Paused {
		return Patch{}, fmt.Errorf("%s is already paused", fleetview.Ref(w))
	}
	return encode(types.MergePatchType, fields{"spec": fields{"paused": true}}), nil
}

// Resume ends a pause, and tries a halted or rolled back rollout again.
func Resume(w v1.Workload, now time.Time) (Patch, error) {
	patch := fields{}
	if w.WorkloadSpec().Paused {
		patch["spec"] = fields{"paused": nil}
	}
	if failed(w.WorkloadStatus().Rollout) {
		patch["metadata"] = annotation(v1.AnnotationRetryRollout, Stamp(now))
	}
	if len(patch) == 0 {
		return Patch{}, fmt.Errorf("%s is not paused, and has no halted rollout", fleetview.Ref(w))
	}
	return encode(types.MergePatchType, patch), nil
}

func failed(r *v1.RolloutStatus) bool {
	return r != nil && (r.Phase == v1.RolloutHalted || r.Phase == v1.RolloutRolledBack)
}

// Restart changes the template, and nothing that its pods do.
func Restart(w v1.Workload, now time.Time) (Patch, error) {
	switch {
	case w.WorkloadKind() == v1.KindFleetReplicaSet:
		return Patch{}, fmt.Errorf("%s cannot be restarted, as a ReplicaSet does not replace its pods", fleetview.Ref(w))
	case w.WorkloadSpec().Paused:
		return Patch{}, fmt.Errorf("%s is paused; run 'shoal rollout resume' first", fleetview.Ref(w))
	}
	template := fields{"metadata": annotation(annotationRestartedAt, Stamp(now))}
	return encode(types.MergePatchType, fields{"spec": fields{"template": template}}), nil
}

// Images maps a container's name, or "*" for each that is not named, to an image.
type Images map[string]string

// ParseImages reads pairs of CONTAINER=IMAGE.
func ParseImages(pairs []string) (Images, error) {
	images := Images{}
	for _, pair := range pairs {
		container, image, _ := strings.Cut(pair, "=")
		switch {
		case container == "" || image == "" || strings.ContainsFunc(image, unicode.IsSpace):
			return nil, fmt.Errorf("%q is not CONTAINER=IMAGE, such as web=nginx:1.29 or '*=nginx:1.29'", pair)
		case images[container] != "":
			return nil, fmt.Errorf("%s is given twice", container)
		}
		images[container] = image
	}
	return images, nil
}

// Set gives the workload's containers and init containers their images.
func (images Images) Set(w v1.Workload) (Patch, error) {
	var (
		operations []operation
		names      []string
	)
	visit := func(list string, containers []corev1.Container) {
		for i, c := range containers {
			names = append(names, c.Name)
			image, named := images[c.Name]
			if !named {
				image = images["*"]
			}
			if path := fmt.Sprintf("/spec/template/spec/%s/%d", list, i); image != "" && image != c.Image {
				operations = append(operations, operation{"test", path + "/name", c.Name}, operation{"add", path + "/image", image})
			}
		}
	}
	pod := &w.WorkloadSpec().Template.Spec
	visit("initContainers", pod.InitContainers)
	visit("containers", pod.Containers)
	for name := range images {
		if name != "*" && !slices.Contains(names, name) {
			return Patch{}, fmt.Errorf("unable to find container named %q; %s has %s", name, fleetview.Ref(w), strings.Join(names, ", "))
		}
	}
	if len(operations) == 0 {
		return Patch{}, nil
	}
	return encode(types.JSONPatchType, operations), nil
}

// OverridesOfImages lists the overrides that set an image, and so win over the template's.
func OverridesOfImages(w v1.Workload) (paths []string) {
	for i, override := range w.WorkloadSpec().Overrides {
		text, _ := json.Marshal(override)
		if override.Target == nil && (strings.Contains(string(text), `"image":`) || strings.Contains(string(text), `/image"`)) {
			paths = append(paths, fmt.Sprintf("spec.overrides[%d]", i))
		}
	}
	return paths
}
