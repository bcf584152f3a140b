package protocol

import (
	"errors"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// passes dispatches a workload's writes to one member, whose copy stays as it is.
type passes struct {
	Environment
	State
	now    time.Time
	copy   *Object
	stores bool
	sent   []*Write
}

func newPasses() *passes {
	p := &passes{now: time.Unix(0, 0), copy: &Object{UID: "x"}, stores: true}
	p.Sync(p.now, &v1.FleetDeployment{}, false, nil)
	return p
}

func (p *passes) Send(w *Write) {
	w.Start()
	p.sent = append(p.sent, w)
}

func (p *passes) StoreStatus() bool { return p.stores }

// pass returns what the plan was told, and when it asked to run again.
func (p *passes) pass(writes ...*Write) (told scheduler.Member, again time.Time) {
	p.Expectations.Collect(p.now, func(*Write, Result) {})
	told.Cluster = &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: "east"}}
	p.Expectations.describe(&told, p.copy)
	for _, w := range writes {
		w.Member, w.From = "east", p.copy
	}
	return told, p.dispatch(p, &Snapshot{Input: scheduler.Input{Now: p.now, Members: []scheduler.Member{told}}}, writes)
}

func (p *passes) answer(outcome Outcome) {
	p.sent[len(p.sent)-1].Finish(Result{Outcome: outcome, Err: errors.New("no")})
}

func scaleTo(replicas int32) *Write {
	return &Write{Operation: Update, Intent: fmt.Sprint(replicas), Step: scheduler.Step{Replicas: replicas}}
}

func TestWriteWaitsForTheStatus(t *testing.T) {
	p, step := newPasses(), scheduler.Step{AfterStatus: true}
	p.stores = false
	if p.pass(&Write{Step: step}); len(p.sent) > 0 {
		t.Error("it was sent though the status was not stored")
	}
	p.stores = true
	if p.pass(&Write{Step: step}); len(p.sent) != 1 {
		t.Errorf("%d writes were sent once the status was stored, want 1", len(p.sent))
	}
}

func TestPlanFollowsTheEndOfARejection(t *testing.T) {
	p := newPasses()
	p.pass(scaleTo(2))
	p.answer(Rejected)
	if told, again := p.pass(); told.Rejection != "no" || !again.Equal(p.now) {
		t.Errorf("the plan was told %q, and runs again at %v", told.Rejection, again)
	}
	if told, again := p.pass(); told.Rejection != "" || !again.IsZero() {
		t.Errorf("the next plan was told %q, and runs again at %v", told.Rejection, again)
	}
}

func TestEveryUnansweredWriteMayLand(t *testing.T) {
	p := newPasses()
	p.pass(scaleTo(7))
	p.answer(Unknown)
	p.pass(scaleTo(3))
	p.answer(Unknown)
	if told, _ := p.pass(); told.Unsettled == nil || told.Unsettled.Replicas != 7 {
		t.Errorf("the plan was told of %+v, want 7 replicas", told.Unsettled)
	}
	p.copy = &Object{UID: "x", Copy: scheduler.Copy{Serial: 1}}
	if told, _ := p.pass(); told.Unsettled != nil {
		t.Errorf("the plan was told of %+v after the copy had moved on", told.Unsettled)
	}
}

func TestRepeatedWritesBackOff(t *testing.T) {
	for name, test := range map[string]struct {
		outcome   Outcome
		operation Operation
		most      int
	}{
		"rejected":                              {outcome: Rejected, most: 20},
		"unanswered":                            {outcome: Unknown, most: 20},
		"stale":                                 {outcome: Stale, most: 610},
		"to a pod whose deletion is never seen": {outcome: Succeeded, operation: DeletePod, most: 20},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPasses()
			for end := p.now.Add(10 * time.Minute); p.now.Before(end) && len(p.sent) <= test.most; {
				if _, again := p.pass(&Write{Intent: "same", Operation: test.operation}); again.IsZero() {
					p.answer(test.outcome)
				} else {
					p.now = again
				}
			}
			if len(p.sent) < 10 || len(p.sent) > test.most {
				t.Errorf("%d writes in ten minutes, want 10 to %d", len(p.sent), test.most)
			}
		})
	}
}
