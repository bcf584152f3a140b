package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// A change here gives every workload a new revision when Shoal is upgraded.
func TestRevisionNameIsPinned(t *testing.T) {
	w := deployment(inEast(`merge: {spec: {minReadySeconds: 5}}`) + "," +
		pod(`containers: [{name: web, image: "web:1", resources: {limits: {cpu: 0.5}}}], volumes: [{name: a, emptyDir: {}}]`))
	sum := sha256.Sum256([]byte(`["FleetDeployment",{"overrides":[{"clusters":["east"],"merge":{"spec":{"minReadySeconds":5}}}],` +
		`"template":{"metadata":{"labels":{"app":"web"}},"spec":{"containers":[{"image":"web:1","name":"web",` +
		`"resources":{"limits":{"cpu":"500m"}}}],"volumes":[{"emptyDir":{},"name":"a"}]}}}]` + "\n"))
	if got, want := RevisionOf(w).Name, fmt.Sprintf("web-%x", sum[:5]); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRevisionName(t *testing.T) {
	term := func(more string) string {
		return pod(`affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, ` + more + `}]}}`)
	}
	for name, c := range map[string]struct {
		a, b v1.Workload
		same bool
	}{
		"replicas and placement": {deployment(``), deployment(`replicas: 3, placement: {policy: Packed}`), true},
		"empty values":           {deployment(``), deployment(`overrides: [], ` + pod(`volumes: [], nodeSelector: {}, hostPID: false`)), true},
		"kind":                   {deployment(``), statefulSet(``), false},
		"false against absent":   {deployment(``), deployment(pod(`automountServiceAccountToken: false`)), false},
		"an empty selector":      {deployment(term(``)), deployment(term(`namespaceSelector: {}`)), false},
		"a null in a merge":      {deployment(inEast(`merge: {spec: {}}`)), deployment(inEast(`merge: {spec: {paused: null}}`)), false},
	} {
		if a, b := RevisionOf(c.a).Name, RevisionOf(c.b).Name; (a == b) != c.same {
			t.Errorf("%s: got %s and %s, want same=%t", name, a, b, c.same)
		}
	}
}

func TestRevisionNameSurvivesAGoClient(t *testing.T) {
	w := deployment(pod(`containers: [{name: a, env: [{name: a, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]}]`))
	data, err := json.Marshal(w)
	if err != nil {
		t.Fatal(err)
	}
	if before, after := RevisionOf(w).Name, RevisionOf(decoded[v1.FleetDeployment](string(data))).Name; before != after {
		t.Errorf("%s became %s", before, after)
	}
}

func TestLongNamesStayValidAndApart(t *testing.T) {
	seen := map[string]bool{}
	for _, end := range []string{"a", "b"} {
		w := deployment(``)
		w.Name = strings.Repeat("a.", 100) + end
		for _, name := range []string{RevisionOf(w).Name, PlaceholderName(w)} {
			if faults := append(validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(name)...); len(faults) > 0 || seen[name] {
				t.Errorf("%s: faults %v, seen before: %t", name, faults, seen[name])
			}
			seen[name] = true
		}
	}
}

func TestStoredRevision(t *testing.T) {
	rev := RevisionOf(deployment(inEast(`merge: {spec: {paused: null}}`)))
	data, err := rev.Data()
	if err != nil {
		t.Fatal(err)
	}
	expectJSON(t, data, `spec:
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
  overrides: [{clusters: [east], merge: {spec: {paused: null}}}]`)

	stored := &appsv1.ControllerRevision{Data: data}
	stored.Name = rev.Name
	got, err := RevisionFrom(stored)
	if diff := cmp.Diff(rev, got); err != nil || diff != "" {
		t.Errorf("error %v, (-want +got):\n%s", err, diff)
	}
	stored.Data.Raw = []byte(`{}`)
	if _, err := RevisionFrom(stored); err == nil {
		t.Error("data without a spec was read as a revision")
	}
}

func TestFingerprint(t *testing.T) {
	const registry = `imageRegistry: r.example`
	for name, c := range map[string]struct {
		a, b string
		same bool
	}{
		"another member's override":  {``, `overrides: [{clusters: [west], ` + registry + `}]`, true},
		"another way to name it":     {inEast(registry), `overrides: [{clusterSelector: {matchLabels: {env: prod}}, ` + registry + `}]`, true},
		"its own override":           {``, inEast(registry), false},
		"its dependency's override":  {``, inEast(`target: {kind: Secret, name: a}, merge: {type: b}`), false},
		"the template":               {``, pod(`hostPID: true`), false},
		"a selector that is invalid": {``, `overrides: [{clusterSelector: {matchLabels: {"a b": c}}, ` + registry + `}]`, false},
	} {
		if a, b := Fingerprint(RevisionOf(deployment(c.a)), east), Fingerprint(RevisionOf(deployment(c.b)), east); (a == b) != c.same {
			t.Errorf("%s: got %s and %s, want same=%t", name, a, b, c.same)
		}
	}
}
