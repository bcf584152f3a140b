package scheduler_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

func rejecting(m *scheduler.Member) { m.Rejection = "denied by a policy" }

func failingFor(d time.Duration) func(*scheduler.Member) {
	return func(m *scheduler.Member) {
		m.WriteFailure = &scheduler.WriteFailure{Message: "too many requests", Since: simulation.Epoch.Add(-d)}
	}
}

// replan plans for healthy members, and then again with a change to the first.
func replan(w v1.Workload, change func(*scheduler.Member), members ...scheduler.Member) scheduler.Decision {
	*w.WorkloadStatus() = plan(w, members...).Status
	change(&members[0])
	return plan(w, members...)
}

func TestWriteErrorsAreNoLackOfRoom(t *testing.T) {
	for name, test := range map[string]struct {
		change                  func(*scheduler.Member)
		alone                   bool
		shares, reason, stalled string
	}{
		"a refusal":                    {rejecting, false, "0/4", "Rejected: the member refused the copy: denied by a policy", "True Rejected"},
		"a refusal in the only member": {rejecting, true, "0+4", "Rejected: the member refused the copy: denied by a policy", "True Rejected"},
		"an error that is new":         {failingFor(time.Second), false, "2/2", "Weight: weight 1 of 2; a write failed, and Shoal keeps trying: too many requests", "False"},
		"an error that lasts":          {failingFor(time.Hour), false, "0/4", "WriteFailed: a write failed, and Shoal keeps trying: too many requests", "False"},
		"and in the only member":       {failingFor(time.Hour), true, "0+4", "WriteFailed: a write failed, and Shoal keeps trying: too many requests", "False"},
	} {
		t.Run(name, func(t *testing.T) {
			members := []scheduler.Member{member("a", holding(roomy)), member("b", holding(roomy))}
			if test.alone {
				members = members[:1]
			}
			status := replan(deployment("replicas: 4"), test.change, members...).Status
			if shares(&status) != test.shares || said(&status, "a") != test.reason || strings.Contains(fmt.Sprint(status.Conditions), "room") {
				t.Errorf("got the shares %s, the reason %q and the conditions %v", shares(&status), said(&status, "a"), status.Conditions)
			}
			if wantSaid(t, &status, v1.ConditionStalled, test.stalled); test.stalled == "False" {
				wantSaid(t, &status, v1.ConditionReconciling, "True", "too many requests")
			}
		})
	}
}

func TestAFailingRepairIsReconciling(t *testing.T) {
	status := replan(deployment("replicas: 2"), failingFor(0), member("a", running(2))).Status
	wantSaid(t, &status, v1.ConditionReconciling, "True", "too many requests")
}

func TestRoomIsReservedOnlyForWhatWillBeWritten(t *testing.T) {
	const warm = "replicas: 50, placement: {clusters: [{name: a, weight: 0, standby: {mode: Warm}}]}"
	for name, test := range map[string]struct {
		spec   string
		change func(*scheduler.Member)
		want   int32
	}{
		"growth":                     {"replicas: 1000000", func(*scheduler.Member) {}, roomy},
		"held back by a dependency":  {"replicas: 1000000", func(m *scheduler.Member) { m.DependenciesBlocked = true }, 2},
		"without a local dependency": {"replicas: 1000000", func(m *scheduler.Member) { m.Lacks = "Secret a" }, 2},
		"refused":                    {"replicas: 1000000", rejecting, 2},
		"failing":                    {"replicas: 1000000", failingFor(0), 2},
		"with a bad override":        {"replicas: 1000000", func(m *scheduler.Member) { m.BadOverride = "no" }, 2},
		"placeholders":               {warm, func(*scheduler.Member) {}, 50},
		"refused placeholders":       {warm, func(m *scheduler.Member) { m.Placeholders.Unwritable = true }, 0},
	} {
		var reserved int32
		for _, r := range replan(deployment(test.spec), test.change, member("a", running(2), holding(roomy))).Claims {
			reserved += r.Replicas + r.Placeholders
		}
		if reserved != test.want {
			t.Errorf("%s: %d are reserved, want %d", name, reserved, test.want)
		}
	}
}

func TestAForcedDrainCannotBeTolerated(t *testing.T) {
	const tolerant = "replicas: 4, placement: {tolerations: [{operator: Exists}]}"
	for name, test := range map[string]struct {
		workload    v1.Workload
		value, want string
	}{
		"a plain drain":  {deployment(tolerant), "", "2/2"},
		"a forced drain": {deployment(tolerant), v1.TaintValueForced, "0/4"},
		"with data":      {statefulSet(tolerant + ", volumeClaimTemplates: [{metadata: {name: data}}]"), v1.TaintValueForced, "2/2"},
	} {
		drain := func(m *scheduler.Member) {
			m.Cluster.Spec.Taints = []corev1.Taint{{Key: v1.TaintDrained, Value: test.value, Effect: corev1.TaintEffectNoExecute}}
		}
		if status := replan(test.workload, drain, member("a"), member("b")).Status; shares(&status) != test.want {
			t.Errorf("%s: got %s, want %s", name, shares(&status), test.want)
		}
	}
}

func TestLongTextDoesNotMakeTheStatusTooLargeToStore(t *testing.T) {
	const hostsLimit = 32768
	long := strings.Repeat("y", 100_000)
	broken := member("a", func(m *scheduler.Member) { m.Conflict = long })
	status := scheduler.Plan(scheduler.Input{Workload: deployment(""), Revision: "v1", Members: []scheduler.Member{broken}, Warnings: []string{long}}).Status
	for _, c := range status.Conditions {
		if len(c.Message) > hostsLimit {
			t.Errorf("the message of %s has %d bytes", c.Type, len(c.Message))
		}
	}
}
