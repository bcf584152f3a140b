// Package monitoring_test checks the files of this folder. test/e2e checks their queries against a real controller.
package monitoring_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func decode[T any](t *testing.T, content []byte) (value T) {
	t.Helper()
	if err := yaml.Unmarshal(content, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func ruleFile(t *testing.T) []byte {
	return decode[struct{ Spec json.RawMessage }](t, read(t, "alerts.yaml")).Spec
}

// run runs a program in a folder with these files, or in this one for none.
func run(t *testing.T, files map[string][]byte, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not on PATH", program)
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	if files != nil {
		cmd.Dir = t.TempDir()
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func TestAlertsPassTheirCases(t *testing.T) {
	run(t, map[string][]byte{"rules.yaml": ruleFile(t), "cases.yaml": read(t, "testdata/alerts.yaml")}, "promtool", "test", "rules", "cases.yaml")
}

func TestEachAlertHasARunbookEntryAndCases(t *testing.T) {
	type rule struct {
		Alert       string
		Annotations struct{ Runbook string }
	}
	type check struct {
		Alertname string
		Expected  []json.RawMessage `json:"exp_alerts"`
	}
	type test struct {
		Checks []check `json:"alert_rule_test"`
	}
	var alerts, entries []string
	for _, group := range decode[struct{ Groups []struct{ Rules []rule } }](t, ruleFile(t)).Groups {
		for _, r := range group.Rules {
			alerts = append(alerts, r.Alert)
			if want := "docs/guides/runbook.md#" + strings.ToLower(r.Alert); r.Annotations.Runbook != want {
				t.Errorf("the runbook of %s is %q, want %q", r.Alert, r.Annotations.Runbook, want)
			}
		}
	}
	for _, match := range regexp.MustCompile(`(?m)^### (Shoal\w+)\n\n\w`).FindAllSubmatch(read(t, "../../docs/guides/runbook.md"), -1) {
		entries = append(entries, string(match[1]))
	}
	if diff := cmp.Diff(alerts, entries); diff != "" || len(alerts) == 0 {
		t.Errorf("-alerts +runbook entries:\n%s", diff)
	}

	fires, rests := map[string]bool{}, map[string]bool{}
	for _, test := range decode[struct{ Tests []test }](t, read(t, "testdata/alerts.yaml")).Tests {
		for _, c := range test.Checks {
			fires[c.Alertname] = fires[c.Alertname] || len(c.Expected) > 0
			rests[c.Alertname] = rests[c.Alertname] || len(c.Expected) == 0
		}
	}
	for _, alert := range alerts {
		if !fires[alert] || !rests[alert] {
			t.Errorf("%s needs a case in which it fires, and one in which it does not", alert)
		}
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	type target struct{ RefID, Expr string }
	type panel struct {
		Title   string
		Targets []target
	}
	var rules []map[string]string
	for _, p := range decode[struct{ Panels []panel }](t, read(t, "dashboard.json")).Panels {
		for _, query := range p.Targets {
			rules = append(rules, map[string]string{"alert": p.Title + " " + query.RefID, "expr": strings.ReplaceAll(query.Expr, "$__rate_interval", "2m")})
		}
	}
	file, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	if err != nil || len(rules) == 0 {
		t.Fatalf("%d queries: %v", len(rules), err)
	}
	run(t, map[string][]byte{"rules.yaml": file}, "promtool", "check", "rules", "rules.yaml")
}

func TestChartHasWhatTheKustomizationHas(t *testing.T) {
	type object struct {
		Kind     string
		Metadata struct {
			Name, Namespace string
			Labels          map[string]string
		}
		Spec, Data map[string]any
	}
	objects := func(manifests string) (all []object) {
		for document := range strings.SplitSeq(manifests, "\n---\n") {
			all = append(all, decode[object](t, []byte(document)))
		}
		slices.SortFunc(all, func(a, b object) int { return strings.Compare(a.Kind, b.Kind) })
		return all
	}
	got := objects(run(t, nil, "helm", "template", "shoal", "..", "--kube-version=1.30.0", "--show-only=templates/monitoring.yaml",
		"--set=image=example.com/shoal:1,monitoring.enabled=true,monitoring.labels.release=stack"))

	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), ".")
	if err != nil {
		t.Fatal(err)
	}
	manifests, err := built.AsYaml()
	if err != nil {
		t.Fatal(err)
	}
	want := objects(string(manifests))
	for _, o := range want {
		if o.Kind != "ConfigMap" {
			o.Metadata.Labels["release"] = "stack"
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(got) != 3 {
		t.Errorf("%d objects, -kustomize +helm:\n%s", len(got), diff)
	}
}
