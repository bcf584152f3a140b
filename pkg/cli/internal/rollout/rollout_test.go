package rollout

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func web(t *testing.T, fields string) *v1.FleetDeployment {
	t.Helper()
	w := &v1.FleetDeployment{}
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), w); err != nil {
		t.Fatal(err)
	}
	w.Name, w.Namespace = "web", "shop"
	return w
}

func running(image string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}}}
}

func TestPrevious(t *testing.T) {
	var revisions []Revision
	for _, n := range []int64{1, 3, 4} {
		revisions = append(revisions, Revision{Number: n, Name: fmt.Sprint("r", n), Template: running(fmt.Sprint("v", n))})
	}
	for name, tc := range map[string]struct {
		image, status string
		want          int64
	}{
		"finished":                  {"v4", "currentRevision: r4", 3},
		"two bad ones in a row":     {"v4", "currentRevision: r1, rollout: {phase: Halted}", 1},
		"not seen yet":              {"v5", "currentRevision: r4", 4},
		"on the way back":           {"v3", "currentRevision: r3, rollout: {phase: Progressing}", 3},
		"back, and not renumbered":  {"v3", "currentRevision: r3", 4},
		"the last good one is gone": {"v4", "currentRevision: r2, rollout: {phase: Halted}", 3},
	} {
		w := web(t, "status: {"+tc.status+"}")
		w.Spec.Template = running(tc.image)
		if got, err := (History{w, revisions}).Previous(); err != nil || got.Number != tc.want {
			t.Errorf("%s: got %+v, %v; want revision %d", name, got, err, tc.want)
		}
	}
}

func TestHistoryAsDataIsAnObject(t *testing.T) {
	got, err := yaml.Marshal(History{web(t, ""), []Revision{{Number: 1, Name: "r1"}}})
	if want := "revisions:\n- name: r1\n  revision: 1\n"; err != nil || !strings.HasPrefix(string(got), want) || strings.Contains(string(got), "shop") {
		t.Errorf("got %s, %v; want the revisions alone, under their key", got, err)
	}
}

func TestRestoreComparesOverrides(t *testing.T) {
	merging := func(text string) []v1.Override {
		return []v1.Override{{Merge: &runtime.RawExtension{Raw: []byte(text)}}}
	}
	for name, tc := range map[string]struct {
		spec, revision []v1.Override
		differ         bool
	}{
		"none":      {[]v1.Override{}, nil, false},
		"added":     {merging(`{"a":1}`), nil, true},
		"removed":   {nil, merging(`{"a":1}`), true},
		"changed":   {merging(`{"a":1}`), merging(`{"a":null}`), true},
		"reordered": {merging(`{"a":1,"b":null}`), merging(`{"b":null,"a":1}`), false},
	} {
		w := web(t, "")
		w.Spec.Overrides = tc.spec
		if patch := (History{Workload: w}).Restore(&Revision{Overrides: tc.revision}); patch.Empty() == tc.differ {
			t.Errorf("%s: got the patch %s", name, patch.Data)
		}
	}
}

func TestProgressOf(t *testing.T) {
	const halted = "rollout: {phase: Halted, message: 'a: web-1: ErrImagePull'}"
	for _, tc := range []struct{ fields, want string }{
		{"", `done: fleetdeployment "web" successfully rolled out`},
		{"metadata: {generation: 2}, status: {observedGeneration: 1, " + halted + "}", "waits: Waiting for fleetdeployment \"web\" spec update"},
		{"metadata: {annotations: {shoal.dev/retry-rollout: now}}, status: {" + halted + "}", "spec update to be observed"},
		{"status: {" + halted + "}", `fails: fleetdeployment "web" rollout halted: a: web-1: ErrImagePull`},
		{"status: {rollout: {phase: RolledBack}}", `fails: fleetdeployment "web" rollout was rolled back`},
		{"status: {conditions: [{type: Stalled, status: 'True', reason: Rejected, message: denied}]}", "is stalled (Rejected): denied"},
		{"status: {rollout: {phase: Paused}}", "waits: Waiting for fleetdeployment \"web\" rollout to finish: it is paused"},
		{"status: {rollout: {phase: Partitioned}}", `done: fleetdeployment "web" partitioned roll out complete`},
		{"status: {desiredReplicas: 3, availableReplicas: 2}", "2 of 3 replicas are available..."},
		{`status: {updateRevision: new, rollout: {phase: Progressing, message: updating b, clusters: [{name: b, revision: new}]}, clusters: [
  {name: a, replicas: 2, readyReplicas: 2, updatedReplicas: 2, revision: new, message: weight 1 of 4},
  {name: b, replicas: 2, readyReplicas: 2, updatedReplicas: 1, revision: new, detail: 'web-1: ErrImagePull'},
  {name: c, replicas: 2, readyReplicas: 2, revision: old}, {name: d, replicas: 2, reason: Unknown, message: silent}, {name: e}]}`,
			"updating b... [{a 2 of 2 updated, 2 ready} {b 1 of 2 updated, 2 ready; web-1: ErrImagePull} " +
				"{c 0 of 2 updated, 2 ready; not started} {d skipped, and catches up later; silent}]"},
	} {
		p := ProgressOf(web(t, tc.fields))
		got := fmt.Sprintf("%s: %s %v", map[bool]string{true: "done", false: "waits"}[p.Done], p.Summary, p.Members)
		if p.Err != nil {
			got = "fails: " + p.Err.Error()
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("%s: got %s, want %s", tc.fields, got, tc.want)
		}
	}
}

func TestPatches(t *testing.T) {
	now := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	resume := func(w v1.Workload) (Patch, error) { return Resume(w, now) }
	restart := func(w v1.Workload) (Patch, error) { return Restart(w, now) }
	set := func(pairs ...string) func(v1.Workload) (Patch, error) {
		return func(w v1.Workload) (Patch, error) {
			images, err := ParseImages(pairs)
			if err != nil {
				return Patch{}, err
			}
			return images.Set(w)
		}
	}
	const (
		paused = "spec: {paused: true}"
		pod    = "spec: {template: {spec: {initContainers: [{name: setup, image: v1}], containers: [{name: app, image: v1}]}}}"
	)
	for _, tc := range []struct {
		patch        func(v1.Workload) (Patch, error)
		fields, want string
	}{
		{Pause, paused, "fleetdeployment/web is already paused"},
		{resume, "", "fleetdeployment/web is not paused, and has no halted rollout"},
		{resume, paused, `{"spec":{"paused":null}}`},
		{resume, "status: {rollout: {phase: RolledBack}}", `{"metadata":{"annotations":{"shoal.dev/retry-rollout":"2026-03-02T12:00:00Z"}}}`},
		{restart, paused, "fleetdeployment/web is paused; run 'shoal rollout resume' first"},
		{set("*=v1"), pod, "nothing"},
		{set("*=v2", "app=v1"), pod, `[{"op":"test","path":"/spec/template/spec/initContainers/0/name","value":"setup"},` +
			`{"op":"add","path":"/spec/template/spec/initContainers/0/image","value":"v2"}]`},
		{set("app=v2", "ap=v2"), pod, `unable to find container named "ap"; fleetdeployment/web has setup, app`},
		{set("app=v2", "app=v3"), pod, "app is given twice"},
		{set("nginx:1"), pod, `"nginx:1" is not CONTAINER=IMAGE, such as web=nginx:1.29 or '*=nginx:1.29'`},
	} {
		patch, err := tc.patch(web(t, tc.fields))
		got := cmp.Or(string(patch.Data), "nothing")
		if err != nil {
			got = err.Error()
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.fields, got, tc.want)
		}
	}
}
