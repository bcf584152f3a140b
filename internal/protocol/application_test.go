package protocol

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

func applicationAt(version string, choice int64) *v1.FleetApplication {
	return &v1.FleetApplication{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}, Status: v1.ApplicationStatus{Choice: choice}}
}

func (a *ApplicationState) planChoice(choice int64) {
	a.Plan(scheduler.ApplicationInput{}, func(scheduler.ApplicationInput) scheduler.ApplicationDecision {
		return scheduler.ApplicationDecision{Status: v1.ApplicationStatus{Choice: choice}}
	})
}

func TestPlannedChoiceYieldsOnlyToAnotherWriter(t *testing.T) {
	// The host has choice 1. Choice 2 has been sent, and 3 is planned.
	for observed, want := range map[int64]int64{1: 3, 2: 3, 7: 7} {
		var a ApplicationState
		a.Sync(applicationAt("1", 1))
		a.planChoice(2)
		a.BeginStore()
		a.planChoice(3)
		if a.Sync(applicationAt("2", observed)); a.Planned.Status.Choice != want {
			t.Errorf("after an event with choice %d, the planned one is %d, want %d", observed, a.Planned.Status.Choice, want)
		}
	}
}

func TestNextStatusWaitsOnlyForAnEventThatWillCome(t *testing.T) {
	for version, wantWrite := range map[string]bool{"2": false, "1": true} {
		var a ApplicationState
		a.Sync(applicationAt("1", 1))
		a.planChoice(2)
		a.BeginStore()
		a.FinishStore(a.Stored, version)
		if a.planChoice(3); (a.BeginStore() != nil) != wantWrite {
			t.Errorf("after a write that left the version at %s, writing again is %t, want %t", version, !wantWrite, wantWrite)
		}
	}
}
