package render

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

func TestTheCopyOfAJob(t *testing.T) {
	var job, want batchv1.Job
	for into, text := range map[*batchv1.Job]string{&job: `
metadata:
  {namespace: shop, name: migrate, uid: u, generation: 2, labels: {job-name: migrate, shoal.dev/application: shop, app: db},
   annotations: {helm.sh/hook: pre-install}, finalizers: [shoal.dev/cleanup]}
spec:
  managedBy: shoal.dev/job
  ttlSecondsAfterFinished: 0
  selector: {matchLabels: {batch.kubernetes.io/controller-uid: u}}
  template:
    metadata: {labels: {batch.kubernetes.io/controller-uid: u, controller-uid: u, app: db}}
    spec: {schedulingGates: [{name: shoal.dev/job}, {name: example.com/own}]}
`, &want: `
metadata:
  {namespace: shop, name: migrate, labels: {app: db, shoal.dev/managed: "true", shoal.dev/job-host: host},
   annotations: {shoal.dev/job-name: migrate, shoal.dev/host-uid: u, shoal.dev/host-generation: "2"}}
spec:
  suspend: true
  template: {metadata: {labels: {app: db}}, spec: {schedulingGates: [{name: example.com/own}]}}
`} {
		if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(&want, Job(&job, "migrate", "host")); diff != "" {
		t.Error(diff)
	}
}

func TestAJobHasAnotherNameWhereTheMemberIsTheHost(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"migrate", strings.Repeat("a", 62) + "b", strings.Repeat("a", 63), strings.Repeat("a.", 31) + "a", "a" + strings.Repeat("a.", 30) + "a"} {
		got := JobName(name, true)
		if got == name || seen[got] || len(validation.IsDNS1123Subdomain(got))+len(validation.IsValidLabelValue(got+"-99999")) > 0 {
			t.Errorf("%s becomes %s", name, got)
		}
		seen[got] = true
	}
}
