package protocol

import (
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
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
		set := &v1.FleetStatefulSet{}
		if test.parallel {
			set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		}
		c := &Object{Copy: scheduler.Copy{Observed: true, FirstOrdinal: test.first, Replicas: test.replicas}, UpdatePodRevision: "new"}
		var pods []StatefulPod
		for i, word := range strings.Fields(test.pods) {
			revision, broken := strings.CutSuffix(word, "!")
			pods = append(pods, StatefulPod{Name: strconv.Itoa(i), Ordinal: int32(i), Revision: revision, Ready: !broken})
			if c.Total++; !broken {
				c.Ready++
			}
		}
		write, pod := ForStuckPod(scheduler.Step{}, set, &v1.MemberCluster{}, c, func() []StatefulPod { return pods })
		if pod.Name != test.want || (write != nil) != (test.want != "") {
			t.Errorf("%s: deletes %q by %v, want %q", name, pod.Name, write, test.want)
		}
	}
}
