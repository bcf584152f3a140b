package rollout

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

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
		operations []jsonPatchOp
		names      []string
	)
	setImages := func(list string, containers []corev1.Container) {
		for i, c := range containers {
			names = append(names, c.Name)
			image, named := images[c.Name]
			if !named {
				image = images["*"]
			}
			if image != "" && image != c.Image {
				path := fmt.Sprintf("/spec/template/spec/%s/%d", list, i)
				operations = append(operations, jsonPatchOp{"test", path + "/name", c.Name}, jsonPatchOp{"add", path + "/image", image})
			}
		}
	}
	pod := &w.WorkloadSpec().Template.Spec
	setImages("initContainers", pod.InitContainers)
	setImages("containers", pod.Containers)
	for _, name := range slices.Sorted(maps.Keys(images)) {
		if name != "*" && !slices.Contains(names, name) {
			return Patch{}, fmt.Errorf("unable to find container named %q; %s has %s", name, status.Ref(w), strings.Join(names, ", "))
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
