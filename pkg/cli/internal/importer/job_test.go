package importer

import (
	"encoding/json"
	"strings"
	"testing"
)

const (
	jobPod  = `{restartPolicy: Never, containers: [{name: c, image: i, envFrom: [{configMapRef: {name: schema}}]}]}`
	jobSpec = `{template: {spec: ` + jobPod + `}}`
)

func jobWith(metadata, spec string) string {
	return "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate" + metadata + "}, spec: " + spec + "}\n"
}

func TestJobs(t *testing.T) {
	const (
		managed   = `"managedBy":"shoal.dev/job"`
		gated     = `"schedulingGates":[{"name":"shoal.dev/job"}]`
		labelled  = `"labels":{"shoal.dev/application":"shop"}`
		placement = `"shoal.dev/placement":"{\"clusters\":[{\"name\":\"east\"}]}"`
	)
	hook := func(name string) string { return ", annotations: {helm.sh/hook: '" + name + "'}" }
	for _, c := range []struct {
		name, input       string
		application, helm bool
		// has and lacks are looked for in the output, as JSON, and in the warnings and the error.
		has, lacks []string
	}{
		{name: "a Job takes its ConfigMap along", input: jobWith("", jobSpec) + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: schema}}",
			has: []string{managed, gated}, lacks: []string{"warning"}},
		{name: "a CronJob labels its Jobs", application: true,
			input: "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: report}, spec: {schedule: '@daily', jobTemplate: {spec: " + jobSpec + "}}}",
			has:   []string{`"jobTemplate":{"metadata":{` + labelled + `},"spec":{` + managed, gated}, lacks: []string{"warning"}},
		{name: "a converted Job stays as it is", has: []string{gated},
			input: jobWith("", "{managedBy: shoal.dev/job, template: {spec: {schedulingGates: [{name: shoal.dev/job}], "+jobPod[1:]+"}}")},
		{name: "another controller's Job", input: jobWith("", "{managedBy: kueue.x-k8s.io/multikueue, "+jobSpec[1:]),
			has: []string{"warning", "left to kueue.x-k8s.io/multikueue"}, lacks: []string{managed, gated}},
		{name: "an exported Job", lacks: []string{"controller-uid", "selector"}, has: []string{managed},
			input: jobWith(", uid: u, labels: {controller-uid: u}", "{selector: {matchLabels: {controller-uid: u}}, template: {metadata: {labels: {controller-uid: u}}, spec: "+jobPod+"}}")},
		{name: "a Job that may call a Service", input: jobWith("", jobSpec) + "---\n{apiVersion: v1, kind: Service, metadata: {name: db}}",
			has: []string{"pass --application NAME to run it beside them"}},
		{name: "a Job without a restart policy", input: jobWith("", "{template: {spec: {containers: [{name: c, image: i}]}}}"),
			has: []string{"error", "restartPolicy: must be Never or OnFailure"}},
		{name: "a pre-install hook has the placement", input: jobWith(hook("post-install, pre-install"), jobSpec), application: true, helm: true,
			has: []string{labelled, placement}},
		{name: "a post-install hook waits for the application", input: jobWith(hook("post-install"), jobSpec), application: true, helm: true,
			has: []string{labelled}, lacks: []string{"shoal.dev/placement"}},
		{name: "a test pod becomes a Job", application: true, helm: true,
			input: "{apiVersion: v1, kind: Pod, metadata: {name: check" + hook("test") + "}, spec: " + jobPod + "}",
			has:   []string{`"kind":"Job"`, `"backoffLimit":0`, managed, labelled}, lacks: []string{"warning"}},
		{name: "Helm does not wait for a claim", application: true, helm: true, has: []string{`"helm.sh/hook-delete-policy":"never"`, `"keep"`},
			input: jobWith("", jobSpec) + "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {" + helmFileAnnotation + ": a}}}"},
		{name: "a workload that is a pre-install hook", application: true, helm: true, has: []string{"starts only with the rest of its application"},
			input: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: db" + hook("pre-install") + "}, spec: " + webSpec + "}"},
		{name: "a workload of Shoal's that the host would refuse", has: []string{"error", "spec.replicas"},
			input: "{apiVersion: shoal.dev/v1, kind: FleetDeployment, metadata: {name: web}, spec: {replicas: '3'}}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			options := Options{Namespace: "default", HelmRelease: c.helm}
			if c.application {
				options.Application = parse(t, "{apiVersion: shoal.dev/v1, kind: FleetApplication, metadata: {name: shop}, spec: {placement: {clusters: [{name: east}]}}}")[0]
			}
			result, err := Convert(parse(t, c.input), options)
			encoded, _ := json.Marshal(result.Objects)
			got := string(encoded)
			for _, warning := range result.Warnings {
				got += "\nwarning: " + warning
			}
			if err != nil {
				got += "\nerror: " + err.Error()
			}
			for _, text := range c.has {
				if !strings.Contains(got, text) {
					t.Errorf("%s is missing from\n%s", text, got)
				}
			}
			for _, text := range c.lacks {
				if strings.Contains(got, text) {
					t.Errorf("%s is in\n%s", text, got)
				}
			}
		})
	}
}

func TestAReleaseIsKnownByItsObjects(t *testing.T) {
	const file = "annotations: {postrenderer.helm.sh/postrender-filename: Boutique/templates/a.yaml}"
	for _, c := range []struct {
		metadata        []string
		name, namespace string
	}{
		{[]string{"labels: {app.kubernetes.io/instance: shop}", "labels: {app.kubernetes.io/instance: shop}", "labels: {app.kubernetes.io/instance: db}"}, "shop", ""},
		{[]string{"labels: {release: shop}, namespace: prod", file}, "shop", "prod"},
		{[]string{file + ", namespace: kube-system"}, "boutique", ""},
		{[]string{"labels: {}"}, "", ""},
	} {
		var text string
		for _, metadata := range c.metadata {
			text += "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, " + metadata + "}}\n"
		}
		if docs := parse(t, text); ReleaseName(docs) != c.name || ReleaseNamespace(docs) != c.namespace {
			t.Errorf("%v: got %q in %q, want %q in %q", c.metadata, ReleaseName(docs), ReleaseNamespace(docs), c.name, c.namespace)
		}
	}
}
