package manifest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kubeyaml "sigs.k8s.io/yaml"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// FuzzParse checks that any input is refused with its file's name, or gives objects that survive a trip through JSON.
func FuzzParse(f *testing.F) {
	for _, text := range sameAsClean {
		f.Add(text)
	}
	for _, tc := range refused {
		f.Add(tc.text)
	}
	f.Add(benchmarkObject)
	f.Fuzz(func(t *testing.T, text string) {
		docs, err := Parse("in.yaml", []byte(text))
		if err != nil && !strings.HasPrefix(err.Error(), "in.yaml") {
			t.Fatalf("the error does not name the file: %v", err)
		}
		for _, doc := range docs {
			data, err := json.Marshal(doc.Object)
			if err != nil {
				t.Fatal(err)
			}
			again, _ := json.Marshal(objectsOf(t, string(data))[0])
			if diff := cmp.Diff(string(data), string(again)); diff != "" {
				t.Fatal(diff)
			}
			if err := doc.Decode(&v1.FleetDeployment{}); err != nil && strings.Contains(err.Error(), "cannot unmarshal") {
				t.Fatalf("the error does not name the field: %v", err)
			}
		}
	})
}

// FuzzScalar checks that a one-line value that both accept is read as kubectl reads it.
func FuzzScalar(f *testing.F) {
	for _, scalar := range scalars {
		f.Add(scalar)
	}
	f.Fuzz(func(t *testing.T, scalar string) {
		text := []byte(head + "value: " + scalar)
		docs, err := Parse("in.yaml", text)
		var want map[string]any
		if err != nil || strings.ContainsAny(scalar, "\r\n!{[") || kubeyaml.Unmarshal(text, &want) != nil {
			return
		}
		var got map[string]any
		data, _ := json.Marshal(docs[0].Object)
		if err := json.Unmarshal(data, &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}
