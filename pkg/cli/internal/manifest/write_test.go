package manifest

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func TestWriteOfATypedObject(t *testing.T) {
	workload := &v1.FleetDeployment{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "1", ResourceVersion: "2"}}
	workload.Status.ObservedGeneration = 3
	workload.Spec.Template.Spec = corev1.PodSpec{
		Containers: []corev1.Container{{Name: "app"}},
		Volumes:    []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
	}
	workload.Spec.Overrides = []v1.Override{{
		ClusterSelector: &metav1.LabelSelector{}, Merge: &runtime.RawExtension{Raw: []byte(`{"spec":{"strategy":null}}`)},
	}}
	var out strings.Builder
	if err := Write(&out, workload); err != nil {
		t.Fatal(err)
	}
	want := `apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - name: app
      volumes:
      - name: scratch
        emptyDir: {}
  overrides:
  - clusterSelector: {}
    merge:
      spec:
        strategy: null
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

// FuzzWrite checks that kubectl reads any string back as it was.
func FuzzWrite(f *testing.F) {
	for _, text := range []string{"", "no", "Y", "~", "010", "1e3", "1_0", "1:30", "2026-01-02", "<<", "a: b", "a\n", "a\n\n", " a\nb", "\na", "a\n\tb", "a \nb", "a\r\nb", "\x7f", "a\u2028b", "---"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		want := map[string]any{"data": map[string]any{text: text}, "list": []any{text, []any{text}}}
		var out bytes.Buffer
		if err := Write(&out, &unstructured.Unstructured{Object: want}); err != nil {
			t.Fatal(err)
		}
		var got map[string]any
		if err := yaml.Unmarshal(out.Bytes(), &got); err != nil {
			t.Fatalf("%v in\n%s", err, &out)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}
