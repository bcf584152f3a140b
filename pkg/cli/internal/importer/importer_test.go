package importer

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

var update = flag.Bool("update", false, "write testdata/*.out.yaml anew")

// examples returns the text of each testdata/NAME.in.yaml by its NAME.
func examples(t testing.TB) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*.in.yaml")
	if len(paths) == 0 {
		t.Fatal("no examples")
	}
	texts := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[strings.TrimSuffix(filepath.Base(path), ".in.yaml")] = string(data)
	}
	return texts
}

func parse(t testing.TB, text string) []*manifest.Document {
	t.Helper()
	docs, err := manifest.Parse("in", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return docs
}

// converted returns the output, with the warnings as comments at its top.
func converted(t testing.TB, docs []*manifest.Document) string {
	t.Helper()
	result, err := Convert(docs, Options{Namespace: "default"})
	if err != nil {
		t.Fatal(err)
	}
	return written(t, result)
}

func written(t testing.TB, result Result) string {
	t.Helper()
	var out strings.Builder
	for _, warning := range result.Warnings {
		out.WriteString("# " + warning + "\n")
	}
	for _, object := range result.Objects {
		out.WriteString("---\n")
		if err := manifest.Write(&out, object); err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func TestExamples(t *testing.T) {
	for name, text := range examples(t) {
		t.Run(name, func(t *testing.T) {
			got, path := converted(t, parse(t, text)), "testdata/"+name+".out.yaml"
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("if this is right, run the test with -update:\n%s", diff)
			}
		})
	}
}

func TestOrderDoesNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, text := range examples(t) {
		want := converted(t, parse(t, text))
		for range 10 {
			docs := parse(t, text)
			random.Shuffle(len(docs), func(i, j int) { docs[i], docs[j] = docs[j], docs[i] })
			if diff := cmp.Diff(want, converted(t, docs)); diff != "" {
				t.Fatalf("%s: %s", name, diff)
			}
		}
	}
}

func TestOutputIsLeftAsItIs(t *testing.T) {
	for name, text := range examples(t) {
		once := converted(t, parse(t, text))
		_, want, _ := strings.Cut(once, "---\n")
		if _, got, _ := strings.Cut(converted(t, parse(t, once)), "---\n"); got != want {
			t.Errorf("%s: %s", name, cmp.Diff(want, got))
		}
	}
}

const (
	webSpec    = "{selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web}]}}}"
	plainWeb   = "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: " + webSpec + "\n"
	federated  = "---\napiVersion: types.kubefed.io/v1beta1\nkind: FederatedDeployment\nmetadata: {name: web}\nspec:\n  template: {spec: " + webSpec + "}\n"
	preferred  = "---\napiVersion: scheduling.kubefed.io/v1alpha1\nkind: ReplicaSchedulingPreference\nmetadata: {name: web}\nspec:\n  targetKind: FederatedDeployment\n"
	propagated = "---\napiVersion: policy.karmada.io/v1alpha1\nkind: PropagationPolicy\nmetadata: {name: web}\nspec:\n  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]\n"
	overridden = "---\napiVersion: policy.karmada.io/v1alpha1\nkind: OverridePolicy\nmetadata: {name: web}\nspec:\n"
)

func changed(text, old, replacement string) string { return strings.Replace(text, old, replacement, 1) }

func TestRefusals(t *testing.T) {
	overrides := func(changes string) string {
		return federated + "  overrides: [{clusterName: a, clusterOverrides: [" + changes + "]}]"
	}
	for _, tc := range []struct{ text, want string }{
		{propagated, "in: document 1: PropagationPolicy web: spec.resourceSelectors: the input has no Deployment default/web; add its file"},
		{plainWeb + changed(propagated, "{name: web}", "{name: web, namespace: shop}"), "the input has no Deployment shop/web"},
		{overridden, "the input has nothing that this policy selects"},
		{preferred, "spec.targetKind: the input has no FederatedDeployment default/web"},
		{plainWeb + preferred + "  totalReplicas: 1", "the input has no FederatedDeployment default/web"},
		{federated + preferred, "spec.totalReplicas: missing"},
		{federated + preferred + "  totalReplicas: 1\n  clusters: {a: {weight: -1}}", "spec.clusters.a.weight: -1 is not from 0 to"},
		{federated + preferred + "  totalReplicas: many", "spec.totalReplicas: must be a whole number"},
		{plainWeb + changed(plainWeb, "image: web", "image: new"), "in: document 2: Deployment web: metadata.name: Deployment web is also defined, differently, by Deployment web (in: document 1)"},
		{plainWeb + federated, "Deployment web is also defined"},
		{federated + propagated, "is placed both by itself and by PropagationPolicy web"},
		{changed(plainWeb, "Deployment", "Deploymnet"), "apps/v1 has no kind Deploymnet; write apiVersion: apps/v1 and kind: Deployment"},
		{changed(plainWeb, "apps/v1", "v1"), "v1 has no kind Deployment"},
		{"apiVersion: v1\nkind: NAMESPACE\nmetadata: {name: a}", "write apiVersion: v1 and kind: Namespace"},
		{changed(plainWeb, "{name: web}", "{name: Web}"), "metadata.name: may have only lower-case"},
		{changed(plainWeb, "{selector", "{replicas: 1000001, selector"), "spec.replicas: 1000001 is not from 0 to 1000000"},
		{changed(plainWeb, "{name: web}", "{}"), "metadata.name: missing"},
		{changed(plainWeb, "{app: web}", "{app: other}"), "spec.selector: does not match the template's labels"},
		{changed(federated, "containers", "container"), "spec.template.spec.template.spec.containers: missing"},
		{changed(plainWeb, "image: web", "resources: {limits: {cpu: lots}}"), `resources.limits.cpu: "lots" is not a quantity`},
		{federated + "  overrides: [{clusterName: a}, {clusterName: a}]", "spec.overrides[1].clusterName: a is listed twice"},
		{overrides("{path: /a, value: 1}, {path: /a, value: 2}"), "clusterOverrides[1]: /a is changed twice"},
		{overrides("{path: spec, value: 1}"), "the path must start with /"},
		{overrides("{op: move, path: /a}"), `must be add, remove or replace, not "move"`},
		{overrides("{path: /spec/replicas, value: '5'}"), "must be a whole number"},
		{federated + "  placement: {clusters: [{name: '*'}]}", `spec.placement.clusters[0].name: "*" is not the name of a cluster`},
		{plainWeb + propagated + "  placement: {replicaScheduling: {replicaSchedulingType: divided}}", "must be Duplicated or Divided"},
		{plainWeb + propagated + "  placement: {clusterAffinity: {labelSelector: {matchExpressions: [{key: a, operator: in}]}}}", "clusterAffinity.labelSelector:"},
		{changed(plainWeb, "{name: web}", `{name: web, annotations: {`+clusterSelectorAnnotation+`: '[{"key":"a","operator":"~"}]'}}`), `unknown operator "~"`},
	} {
		result, err := Convert(parse(t, tc.text), Options{Namespace: "default"})
		if err == nil || !strings.Contains(err.Error(), tc.want) || result.Objects != nil {
			t.Errorf("got %d objects and error %v\nwant %s", len(result.Objects), err, tc.want)
		}
	}
}

func TestDetails(t *testing.T) {
	for name, tc := range map[string]struct {
		text string
		want []string
	}{
		"no FederatedNamespace": {federated, []string{"FederatedNamespace default, which is not in the input"}},
		"a namespace narrows the placement": {
			federated + "  placement: {clusters: [{name: a}, {name: b}]}\n---\napiVersion: types.kubefed.io/v1beta1\nkind: FederatedNamespace\n" +
				"metadata: {name: default}\nspec: {placement: {clusters: [{name: b}, {name: c}]}}",
			[]string{"policy: Duplicated\n    clusters:\n    - name: b\n---"},
		},
		"a whole spec is replaced": {
			federated + "  overrides: [{clusterName: a, clusterOverrides: [{path: /spec, value: " + changed(webSpec, "{", "{minReadySeconds: 4, ") + "}]}]",
			[]string{"patch:\n    - op: add\n      path: /spec/minReadySeconds\n      value: 4\n  placement"},
		},
		"a path that leads nowhere": {
			federated + "  overrides: [{clusterName: a, clusterOverrides: [{path: /spec/template/spec/containers/1/image, value: x}]}]",
			[]string{"has no /spec/template/spec/containers/1/image, so this cannot be applied"},
		},
		"an override for all but one": {
			plainWeb + propagated + overridden + "  targetCluster: {exclude: [a]}\n  overriders: {labelsOverrider: [{operator: add, value: {k: v}}]}",
			[]string{"first give each of a the label kubernetes.io/metadata.name=ITS-NAME", "operator: NotIn"},
		},
		"a count in a divided workload": {
			plainWeb + propagated + "  placement: {replicaScheduling: {}}\n" + overridden +
				"  targetCluster: {clusterNames: [a]}\n  overriders: {plaintext: [{path: /spec/replicas, operator: replace, value: 3}]}",
			[]string{"the override of the count in a is left out"},
		},
		"a webhook that loses its pods": {
			plainWeb + "---\napiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {selector: {app: web}}\n" +
				"---\napiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\nmetadata: {name: web}\n" +
				"webhooks: [{clientConfig: {service: {namespace: default, name: web}}}]",
			[]string{"webhooks[0].clientConfig: the host would call Service web"},
		},
		"a Service for the leader": {
			plainWeb + "---\napiVersion: v1\nkind: Service\nmetadata: {name: leader}\nspec: {selector: {app: web, role: leader}}\n",
			[]string{"Service leader: spec.selector: matches a workload's template only in part"},
		},
		"a workload without a policy": {
			plainWeb + propagated + changed(plainWeb, "name: web", "name: other"),
			[]string{"Deployment other: spec.replicas: no propagation policy"},
		},
	} {
		got := converted(t, parse(t, tc.text)) + "---"
		for _, want := range tc.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: want %q in\n%s", name, want, got)
			}
		}
	}
}

func TestARepeatedObjectIsWrittenOnce(t *testing.T) {
	if diff := cmp.Diff(converted(t, parse(t, plainWeb)), converted(t, parse(t, plainWeb+plainWeb))); diff != "" {
		t.Error(diff)
	}
}

func TestChangedImage(t *testing.T) {
	digest := "sha256:" + strings.Repeat("ab", 32)
	for _, tc := range [][5]string{
		{"web", "Registry", "replace", "r.io", "r.io/web"},
		{"team/web:1", "Registry", "add", "r.io", "r.io/team/web:1"},
		{"r.io:5000/team/web:1", "Registry", "remove", "", "team/web:1"},
		{"r.io:5000/team/web", "Repository", "replace", "other", "r.io:5000/other"},
		{"web:1", "Tag", "remove", "", "web"},
		{"web@" + digest, "Tag", "replace", "2", "web:2"},
		{"web:1", "Tag", "replace", digest, "web@" + digest},
	} {
		image, _ := podspec.ParseImage(tc[0])
		if got, _ := changedImage(image, imageOverrider{Component: tc[1], Operator: tc[2], Value: tc[3]}); got != tc[4] {
			t.Errorf("%v: got %s", tc, got)
		}
	}
}
