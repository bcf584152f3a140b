package scheduler_test

import (
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"shoal.dev/shoal/scheduler"
)

func TestStuckPods(t *testing.T) {
	for name, test := range map[string]struct {
		// pods has a word for each ordinal from 0 on: its revision, and "!" if it is not Ready.
		pods            string
		first, replicas int32
		parallel        bool
		want            string
	}{
		"broken, of the right revision":               {pods: "new new!", replicas: 2},
		"broken, of an abandoned revision":            {pods: "new old!", replicas: 2, want: "1"},
		"the same, beside Ready pods that are to go":  {pods: "new new old!", first: 2, replicas: 1, want: "2"},
		"one broken pod is to go":                     {pods: "new new new!", replicas: 1},
		"two broken pods are to go":                   {pods: "new new! new!", replicas: 1, want: "2"},
		"the same, in a Parallel set":                 {pods: "new new! new!", replicas: 1, parallel: true},
		"the same, while one that stays is not Ready": {pods: "new! new! new!", replicas: 1},
		"the highest that is to go is Ready":          {pods: "new! new! new"},
	} {
		set := statefulSet("replicas: 3")
		if test.parallel {
			set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		}
		a := member("a", running(0))
		a.Copy.FirstOrdinal, a.Copy.Replicas, a.Copy.UpdatePodRevision = test.first, test.replicas, "new"
		for i, word := range strings.Fields(test.pods) {
			revision, broken := strings.CutSuffix(word, "!")
			a.Pods.Ordinals = append(a.Pods.Ordinals, scheduler.OrdinalPod{Ordinal: int32(i), Revision: revision, Ready: !broken})
			if a.Copy.Total++; !broken {
				a.Copy.Ready++
			}
		}
		got := ""
		if pod := plan(set, a).Steps[0].DeletePod; pod != nil {
			got = strconv.Itoa(int(pod.Ordinal))
		}
		if got != test.want {
			t.Errorf("%s: deletes %q, want %q", name, got, test.want)
		}
	}
}
