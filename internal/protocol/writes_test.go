package protocol

import (
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// passes runs a workload's passes against one member, whose copy stays as it is.
type passes struct {
	Writes
	now    time.Time
	copy   *Object
	stores bool
	sent   []*Write
}

type recorded struct {
	p     *passes
	write *Write
}

func (r recorded) Send()          { r.p.sent = append(r.p.sent, r.write) }
func (r recorded) Withdraw() bool { return false }
func (r recorded) Report(Result)  {}

func newPasses() *passes { return &passes{now: time.Unix(0, 0), copy: &Object{UID: "x"}, stores: true} }

// pass returns what the plan was told, and when it asked to run again.
func (p *passes) pass(writes ...*Write) (told scheduler.Member, again time.Time) {
	p.Collect(p.now)
	told.Cluster = &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: "east"}}
	p.Inform(&told, p.copy)
	for _, w := range writes {
		w.Member, w.From, w.Errand = "east", p.copy, recorded{p, w}
	}
	return told, p.Dispatch(p.now, []scheduler.Member{told}, writes, func() bool { return p.stores })
}

func (p *passes) answer(outcome Outcome) {
	p.sent[len(p.sent)-1].End(Result{Outcome: outcome, Err: errors.New("no")})
}

func TestWriteWaitsForTheStatus(t *testing.T) {
	p := newPasses()
	p.stores = false
	if p.pass(&Write{AfterStatus: true}); len(p.sent) > 0 {
		t.Error("it was sent though the status was not stored")
	}
	p.stores = true
	if p.pass(&Write{AfterStatus: true}); len(p.sent) != 1 {
		t.Errorf("%d writes were sent once the status was stored, want 1", len(p.sent))
	}
}

func TestPlanFollowsTheEndOfARejection(t *testing.T) {
	p := newPasses()
	p.pass(&Write{Replicas: 2})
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
	p.pass(&Write{Intent: "7", Replicas: 7})
	p.answer(Unknown)
	p.pass(&Write{Intent: "3", Replicas: 3})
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
		outcome Outcome
		ofPod   bool
		most    int
	}{
		"rejected":                              {outcome: Rejected, most: 20},
		"unanswered":                            {outcome: Unknown, most: 20},
		"stale":                                 {outcome: Stale, most: 610},
		"to a pod whose deletion is never seen": {outcome: Landed, ofPod: true, most: 20},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPasses()
			for end := p.now.Add(10 * time.Minute); p.now.Before(end) && len(p.sent) <= test.most; {
				if _, again := p.pass(&Write{Intent: "same", OfPod: test.ofPod}); again.IsZero() {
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
