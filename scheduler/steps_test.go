package scheduler_test

import (
	"fmt"
	"testing"

	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

func TestStepsThatStartPodsWaitForDependencies(t *testing.T) {
	for name, test := range map[string]struct {
		replicas string
		has      func(*scheduler.Member)
		want     bool
	}{
		"a new copy": {"2", func(*scheduler.Member) {}, true},
		"growth":     {"3", running(2), true},
		"no change":  {"2", running(2), false},
		"a shrink":   {"1", running(2), false},
	} {
		if step := plan(deployment("replicas: "+test.replicas), member("a", test.has)).Steps[0]; step.AfterDependencies != test.want {
			t.Errorf("%s: got %+v", name, step)
		}
	}
}

func TestALostRevisionIsReplacedOnlyWhereNothingRuns(t *testing.T) {
	w := deployment("replicas: 4, paused: true")
	w.Status.CurrentRevision = "v1"
	lost := func(m *scheduler.Member) { m.LostRevisions = []string{"v1"} }
	steps := scheduler.Plan(scheduler.Input{Now: simulation.Epoch, Workload: w, Revision: "v2",
		Members: []scheduler.Member{member("a", running(2), lost), member("b", lost)}}).Steps
	if got := steps[0].Revision + "/" + steps[1].Revision; got != "v1/v2" {
		t.Errorf("got the revisions %s, want v1/v2", got)
	}
}

func TestWritesAfterAQuotaHasRoomAgain(t *testing.T) {
	a := member("a", running(2), holding(roomy))
	a.Copy.Refusal = "pods is forbidden: exceeded quota: compute"
	in := scheduler.Input{Now: simulation.Epoch, Workload: deployment("replicas: 2"), Revision: "v1"}
	var forced []string
	for range 20 {
		in.Members = []scheduler.Member{a}
		decision := scheduler.Plan(in)
		if a.QuotaRetry = decision.Steps[0].QuotaRetry; decision.Steps[0].Force {
			forced = append(forced, in.Now.Sub(simulation.Epoch).String())
		}
		if !decision.WakeAt.IsZero() {
			in.Now = decision.WakeAt
		}
	}
	if got, want := fmt.Sprint(forced), "[500ms 1.5s 3.5s 7.5s 15.5s 31.5s 1m3.5s 2m7.5s]"; got != want {
		t.Errorf("writes were forced at %s, want %s", got, want)
	}
}
