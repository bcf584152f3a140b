package importer

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"shoal.dev/shoal/internal/kinds"
)

const shopParts = plainWeb + `---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: ` + webSpec + `}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: unused}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: ` + jobSpec + `}
`

func convertShop(t *testing.T, text, spec string) (Result, error) {
	t.Helper()
	application := parse(t, "{apiVersion: shoal.dev/v1, kind: FleetApplication, metadata: {name: shop}, spec: "+spec+"}")[0]
	return Convert(parse(t, text), Options{Namespace: "default", Application: application})
}

func TestEveryObjectJoinsTheApplicationOrGetsAWarning(t *testing.T) {
	result, err := convertShop(t, shopParts, "{colocate: {clusters: 1}}")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, o := range result.Objects {
		line := o.GetKind() + " " + kinds.ApplicationOf(o)
		if slices.ContainsFunc(result.Warnings, func(w string) bool { return strings.Contains(w, ": "+o.GetKind()+" "+o.GetName()+":") }) {
			line += "!"
		}
		got = append(got, line)
	}
	want := []string{"FleetApplication ", "ClusterRole !", "Role shop!", "ConfigMap shop", "Service shop", "FleetStatefulSet shop", "FleetDeployment shop", "Job shop"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s\n%s", diff, strings.Join(result.Warnings, "\n"))
	}
}

func TestApplicationsThatCannotBeMade(t *testing.T) {
	for _, c := range []struct{ text, spec, want string }{
		{shopParts, "{colocate: {clusters: 2}}", "StatefulSet db: kind: cannot be part of the application: a FleetStatefulSet runs each ordinal once"},
		{"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "{}", "the input holds no workload"},
	} {
		if _, err := convertShop(t, c.text, c.spec); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestWorkloadsThatMayCallEachOtherGetAWarning(t *testing.T) {
	if got := converted(t, parse(t, shopParts)); !strings.Contains(got, "pass --application NAME") {
		t.Errorf("there is no such warning in\n%s", got)
	}
}
