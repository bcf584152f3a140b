package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func variables(prefix string, n int) (all []corev1.EnvVar) {
	for i := range n {
		all = append(all, corev1.EnvVar{Name: fmt.Sprint(prefix, i), Value: "value"})
	}
	return all
}

func mergeOfVariables(n int) v1.Override {
	env, _ := json.Marshal(variables("ADDED_", n))
	return v1.Override{Merge: &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"spec":{"template":{"spec":{"containers":[{"name":"web","env":%s}]}}}}`, env)}}
}

func adding(path, value string) v1.PatchOperation {
	return v1.PatchOperation{Op: "add", Path: path, Value: &apiextensionsv1.JSON{Raw: []byte(value)}}
}

// heavy has this many variables in its container, and the override this many times.
func heavy(env, times int, override v1.Override) v1.Workload {
	w := deployment("")
	override.Clusters = []string{"east"}
	w.Spec.Template.Spec.Containers[0].Env, w.Spec.Overrides = variables("OWN_", env), slices.Repeat([]v1.Override{override}, times)
	return w
}

const annotation = "/metadata/annotations/"

// costlyOverrides holds, for each way to make work, a workload and the error that it gets.
var costlyOverrides = map[string]struct {
	workload v1.Workload
	want     string
}{
	"100 ordinary overrides":         {heavy(50, 100, mergeOfVariables(5)), ""},
	"a large object, just in budget": {heavy(1500, 33, v1.Override{Patch: []v1.PatchOperation{adding(annotation+"a", `"b"`)}}), ""},
	"a long merge, just in budget":   {heavy(1100, 1, mergeOfVariables(1100)), ""},
	"100 operations on a large one":  {heavy(20_000, 1, v1.Override{Patch: slices.Repeat([]v1.PatchOperation{adding(annotation+"a", `"b"`)}, 100)}), ""},
	"a large object, many times":     {heavy(20_000, 100, v1.Override{Patch: []v1.PatchOperation{adding(annotation+"a", `"b"`)}}), "budget"},
	"registries of a large object":   {heavy(40_000, 100, v1.Override{ImageRegistry: "r.example"}), "budget"},
	"a merge of long lists":          {heavy(10_000, 1, mergeOfVariables(10_000)), "budget"},
	"copies of a large value": {heavy(0, 1, v1.Override{Patch: append([]v1.PatchOperation{adding(annotation+"a", `"`+strings.Repeat("x", 1e6)+`"`)},
		slices.Repeat([]v1.PatchOperation{{Op: "copy", From: annotation + "a", Path: annotation + "b"}}, 99)...)}), "budget"},
	"copies that double a list": {heavy(10, 1, v1.Override{Patch: slices.Repeat([]v1.PatchOperation{
		{Op: "copy", From: "/spec/template/spec/containers", Path: "/spec/template/spec/containers/-"}}, 100)}), "budget"},
	"copies that are removed again": {heavy(0, 100, v1.Override{Patch: slices.Concat([]v1.PatchOperation{adding("/spec/x", "[1]")},
		slices.Repeat([]v1.PatchOperation{{Op: "copy", From: "/spec/x", Path: "/spec/x/-"}}, 16), []v1.PatchOperation{{Op: "remove", Path: "/spec/x"}})}), "budget"},
	"deep nesting": {heavy(0, 1, v1.Override{Patch: []v1.PatchOperation{
		adding("/spec/deep", strings.Repeat("[", 5000)+strings.Repeat("]", 5000))}}), "budget"},
}

func TestOverrideBudget(t *testing.T) {
	for name, test := range costlyOverrides {
		_, err := NewBase(test.workload, RevisionOf(test.workload), east)
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func TestOverrideBudgetOfAnUnknownKind(t *testing.T) {
	var keys []string
	for i := range 5000 {
		keys = append(keys, fmt.Sprintf("k%d: 1", i))
	}
	_, err := dependency(widget, `target: {kind: Widget, name: a}, merge: {spec: {`+strings.Join(keys, ", ")+`}}`)
	if err == nil || !strings.Contains(err.Error(), "budget") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkCostlyOverrides(b *testing.B) {
	for name, test := range costlyOverrides {
		revision := RevisionOf(test.workload)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = NewBase(test.workload, revision, east)
			}
		})
	}
}
