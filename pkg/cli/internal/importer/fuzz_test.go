package importer

import (
	"strings"
	"testing"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

// FuzzConvert checks that any input is refused with its source, or gives workloads that Shoal's types can hold.
func FuzzConvert(f *testing.F) {
	for _, text := range examples(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		docs, err := manifest.Parse("in", []byte(text))
		if err != nil || strings.Contains(text, v1.GroupVersion.String()) {
			return
		}
		result, err := Convert(docs, Options{Namespace: "default"})
		if err != nil && !strings.HasPrefix(err.Error(), "in:") {
			t.Fatalf("the error does not name the file: %v", err)
		}
		written(t, result)
		for _, object := range result.Objects {
			if into := newWorkload(object.GetKind()); into != nil && object.GetAPIVersion() == v1.GroupVersion.String() {
				if err := (&manifest.Document{Unstructured: *object}).Decode(into); err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}

// newWorkload returns nil for any other kind.
func newWorkload(kind string) v1.Workload {
	return map[string]v1.Workload{
		v1.KindFleetDeployment: &v1.FleetDeployment{}, v1.KindFleetReplicaSet: &v1.FleetReplicaSet{}, v1.KindFleetStatefulSet: &v1.FleetStatefulSet{},
	}[kind]
}
