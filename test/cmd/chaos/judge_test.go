package main

import (
	"net/http"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// starting returns a pod that is not Ready yet. Its name is APP-SUFFIX, and db is a StatefulSet.
func starting(member, name string) framework.Pod {
	app, suffix, _ := strings.Cut(name, "-")
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(member + "/" + name), Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Image: framework.Image}}},
	}
	if app == "db" {
		pod.Labels[appsv1.PodIndexLabel] = suffix
	}
	return framework.Pod{Member: member, Pod: pod}
}

func ready(member, name string) framework.Pod {
	pod := starting(member, name)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return pod
}

func terminating(member, name string) framework.Pod {
	pod := ready(member, name)
	pod.DeletionTimestamp = &metav1.Time{}
	return pod
}

// checkVerdict takes "" for no fault, or words of the one that must be found.
func checkVerdict(t *testing.T, got error, want string) {
	t.Helper()
	switch {
	case want == "" && got != nil:
		t.Errorf("found a fault where there is none: %v", got)
	case want != "" && (got == nil || !strings.Contains(got.Error(), want)):
		t.Errorf("the verdict is %v, want %q", got, want)
	}
}

func TestJudgeHistory(t *testing.T) {
	before := map[types.UID]framework.Pod{}
	for _, pod := range []framework.Pod{ready("a", "web-x"), ready("a", "web-y"), ready("a", "db-0")} {
		before[pod.UID] = pod
	}
	at := func(version int64, pod framework.Pod) podEvent { return podEvent{version: version, pod: pod} }
	goneAt := func(version int64, pod framework.Pod) podEvent {
		return podEvent{version: version, pod: pod, gone: true}
	}
	const dip = "promise 1: stopping web-x in a at version 20 left 1 Ready, where at least 2 were asked for"

	for name, c := range map[string]struct {
		events []podEvent
		edits  []ask
		want   string
	}{
		"a move that starts first": {
			events: []podEvent{at(10, starting("b", "web-z")), at(11, ready("b", "web-z")), at(20, terminating("a", "web-x")), goneAt(21, terminating("a", "web-x"))},
		},
		"the same, heard from the source first": {
			events: []podEvent{at(20, terminating("a", "web-x")), at(11, ready("b", "web-z"))},
		},
		"a stop before the replacement is Ready": {
			events: []podEvent{at(10, starting("b", "web-z")), at(21, ready("b", "web-z")), at(20, terminating("a", "web-x"))},
			want:   dip,
		},
		"a Ready pod that goes at once": {
			events: []podEvent{goneAt(20, ready("a", "web-x"))},
			want:   dip,
		},
		"a stop that only another workload's pod makes up for": {
			events: []podEvent{at(10, ready("b", "set-z")), at(20, terminating("a", "web-x"))},
			edits:  []ask{{version: 5, app: "set", floor: 1}},
			want:   dip,
		},
		"a scale-down": {
			events: []podEvent{at(20, terminating("a", "web-x"))},
			edits:  []ask{{version: 10, app: "web", floor: 1}},
		},
		"a scale-down that lands after the next scale-up": {
			events: []podEvent{at(20, terminating("a", "web-x"))},
			edits:  []ask{{version: 10, app: "web", floor: 1}, {version: 11, app: "web", floor: 5}},
		},
		"a dip before a scale-down is asked for": {
			events: []podEvent{at(20, terminating("a", "web-x"))},
			edits:  []ask{{version: 30, app: "web", floor: 1}},
			want:   dip,
		},
		"an ordinal that is gone before it starts elsewhere": {
			events: []podEvent{at(10, terminating("a", "db-0")), goneAt(11, terminating("a", "db-0")), at(12, starting("b", "db-0"))},
		},
		"an ordinal in two members": {
			events: []podEvent{at(12, starting("b", "db-0"))},
			want:   "promise 6: db-0 ran in a and in b at version 12",
		},
		"an ordinal that starts while it terminates elsewhere": {
			events: []podEvent{at(10, terminating("a", "db-0")), goneAt(13, terminating("a", "db-0")), at(12, starting("b", "db-0"))},
			want:   "promise 6: db-0 ran in a and in b at version 12",
		},
		"a twin that is first seen as it terminates": {
			events: []podEvent{at(12, terminating("b", "db-0"))},
			want:   "promise 6: db-0 ran in a and in b at version 12",
		},
		"a Deployment's pods that happen to share a name": {
			events: []podEvent{at(10, ready("b", "web-x"))},
		},
	} {
		t.Run(name, func(t *testing.T) {
			asks := append([]ask{{app: "web", floor: 2}}, c.edits...)
			checkVerdict(t, history{before: before, events: c.events, asks: asks}.judge(), c.want)
		})
	}
}

func TestJudgePlan(t *testing.T) {
	web := (&subject{Workload: framework.Deployment(namespace, "web", 2), weights: []int32{1, 0, 1}, units: 1}).goal()
	db := (&subject{Workload: framework.StatefulSet(namespace, "db", 2)}).goal()
	stale := ready("c", "web-y")
	stale.Spec.Containers[0].Image = "old"

	for name, c := range map[string]struct {
		goal goal
		pods []framework.Pod
		want string
	}{
		"the layout":       {web, []framework.Pod{ready("a", "web-x"), ready("c", "web-y")}, ""},
		"the ordinals":     {db, []framework.Pod{ready("a", "db-0"), ready("b", "db-1")}, ""},
		"no pods":          {web, nil, "not as 2 in all"},
		"a pod too many":   {db, []framework.Pod{ready("a", "db-0"), ready("b", "db-1"), ready("b", "db-2")}, "not as 2 in all"},
		"the wrong member": {web, []framework.Pod{ready("a", "web-x"), ready("b", "web-y")}, "not as map[a:1 c:1]"},
		"a pod not Ready":  {web, []framework.Pod{ready("a", "web-x"), starting("c", "web-y")}, "web-y in c is not Ready"},
		"an old image":     {web, []framework.Pod{ready("a", "web-x"), stale}, "web-y in c runs old"},
		"a gap":            {db, []framework.Pod{ready("a", "db-0"), ready("b", "db-2")}, "db-1 does not run"},
	} {
		t.Run(name, func(t *testing.T) { checkVerdict(t, judgePlan(c.pods, []goal{c.goal}), c.want) })
	}
}

func request(member, verb, resource, name string, code int) write {
	return write{member: member, Write: sandbox.Write{Verb: verb, Resource: resource, Name: name, Code: code}}
}

func TestJudgeSilence(t *testing.T) {
	expected := request("a", "patch", "replicasets", canary, http.StatusOK)
	for name, c := range map[string]struct {
		writes []write
		want   string
	}{
		"only the canary": {[]write{expected}, ""},
		"a copy":          {[]write{expected, request("b", "patch", "deployments", "web", http.StatusOK)}, "b got a write at rest: patch deployments web"},
		"a refused write": {[]write{request("b", "patch", "deployments", "web", http.StatusConflict)}, "b got a write at rest"},
	} {
		t.Run(name, func(t *testing.T) { checkVerdict(t, judgeSilence(c.writes), c.want) })
	}
}

func TestJudgeStranger(t *testing.T) {
	for name, c := range map[string]struct {
		write write
		want  string
	}{
		"Shoal's copy of that name": {request("a", "patch", "deployments", contested, http.StatusOK), ""},
		"another copy beside it":    {request(strangersMember, "patch", "deployments", "web", http.StatusOK), ""},
		"a refused creation":        {request(strangersMember, "patch", "deployments", contested, http.StatusConflict), ""},
		"a change":                  {request(strangersMember, "patch", "deployments", contested, http.StatusOK), "patch deployments contested"},
		"a deletion of its pod":     {request(strangersMember, "delete", "pods", contested+"-5d-x", http.StatusOK), "delete pods contested-5d-x"},
	} {
		t.Run(name, func(t *testing.T) { checkVerdict(t, judgeStranger([]write{c.write}), c.want) })
	}
}
