package render

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

var (
	east  = &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: "east", Labels: map[string]string{"env": "prod"}}}
	west  = &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: "west"}}
	marks = Marks{HostUID: "u1", HostGeneration: 4, Fingerprint: "f1"}
)

const least = `
metadata: {name: web, namespace: default, uid: u1}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}`

// decoded reads YAML documents, each over the one before. It panics on a mistake in a test's text.
func decoded[T any](documents ...string) *T {
	into := new(T)
	for _, text := range documents {
		if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
			panic(fmt.Sprintf("%v in %s", err, text))
		}
	}
	return into
}

func deployment(spec string) *v1.FleetDeployment {
	return decoded[v1.FleetDeployment](least, "spec: {"+spec+"}")
}

func statefulSet(spec string) *v1.FleetStatefulSet {
	return decoded[v1.FleetStatefulSet](least, "spec: {"+spec+"}")
}

func pod(fields string) string { return "template: {spec: {" + fields + "}}" }

func inEast(fields string) string { return "overrides: [{clusters: [east], " + fields + "}]" }

func baseOf(t testing.TB, w v1.Workload) *Base {
	t.Helper()
	base, err := NewBase(w, RevisionOf(w), east)
	if err != nil {
		t.Fatal(err)
	}
	return base
}

// expectJSON compares a value's encoding with YAML.
func expectJSON(t *testing.T, got any, want string) {
	t.Helper()
	data, err := json.Marshal(got)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(*decoded[any](want), *decoded[any](string(data))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
