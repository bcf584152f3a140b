package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const fleetHead = "apiVersion: shoal.dev/v1\nkind: FleetDeployment\nmetadata: {name: web, namespace: shop}\n"

func parseOne(t *testing.T, text string) *Document {
	t.Helper()
	docs, err := Parse("in.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return docs[0]
}

func TestDecodeNamesFieldAndCause(t *testing.T) {
	limits := func(cpu string) string {
		return "template: {spec: {containers: [{resources: {limits: {cpu: " + cpu + "}}}]}}"
	}
	const cpu = "spec.template.spec.containers[0].resources.limits.cpu: "
	for spec, want := range map[string]string{
		"replcias: 1":                    `spec.replcias: unknown field (did you mean "replicas"?)`,
		"Replicas: 1":                    `spec.Replicas: unknown field (did you mean "replicas"?)`,
		"colour: red":                    "spec.colour: unknown field",
		`replicas: "3"`:                  "spec.replicas: must be a whole number, but is a string; remove the quotes",
		"replicas: 3000000000":           "spec.replicas: 3000000000 is out of range",
		"replicas: $COUNT":               "spec.replicas: " + errTemplate.Error(),
		"overrides: {}":                  "spec.overrides: must be a list, but is an object",
		"placement: {failoverAfter: 1d}": `spec.placement.failoverAfter: "1d" is not a duration, such as 30s, 5m or 24h`,
		limits("2 cores"):                cpu + `"2 cores" is not a quantity, such as 500m, 2 or 1Gi`,
		limits(`"1e-999999999"`):         cpu + "the quantity is out of range",
	} {
		err := parseOne(t, fleetHead+"spec: {"+spec+"}").Decode(&v1.FleetDeployment{})
		want = "in.yaml: document 1: FleetDeployment shop/web: " + want
		if err == nil || err.Error() != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestDecodeRepeatsNoSecret(t *testing.T) {
	err := parseOne(t, "apiVersion: v1\nkind: Secret\ndata: {a: hunter2!}\nstringData: {b: 271828}").Decode(&corev1.Secret{})
	if err == nil || strings.Count(err.Error(), "\n") != 1 || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "271828") {
		t.Errorf("want two lines without the values, got %v", err)
	}
}

func TestDecodeWith(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := v1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	object, err := parseOne(t, fleetHead+"spec: {replicas: 3.0}").DecodeWith(scheme)
	if got, ok := object.(*v1.FleetDeployment); err != nil || !ok || *got.Spec.Replicas != 3 {
		t.Errorf("got %v, %v", object, err)
	}
	if _, err := parseOne(t, "apiVersion: shoal.dev/v1\nkind: Fleet").DecodeWith(scheme); err == nil {
		t.Error("an unknown kind was decoded")
	}
}

func TestDecodeKnownDeletesTheRest(t *testing.T) {
	doc := parseOne(t, fleetHead+"spec: {paused: true, Suspend: true}")
	var spec v1.FleetDeploymentSpec
	unknown, err := doc.DecodeKnown("spec", doc.Object["spec"], &spec)
	if err != nil || !spec.Paused || spec.Suspend {
		t.Fatalf("got %+v, %v", spec, err)
	}
	if diff := cmp.Diff(`[spec.Suspend: unknown field (did you mean "suspend"?)]`, fmt.Sprint(unknown)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]any{"paused": true}, doc.Object["spec"]); diff != "" {
		t.Error(diff)
	}
}
