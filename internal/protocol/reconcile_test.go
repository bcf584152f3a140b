package protocol

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/internal/kinds"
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
	p.Sync(&v1.FleetDeployment{}, nil, false)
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
	p.Expectations.Describe(&told, p.copy)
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

func TestOnlyAHigherCountIsSentPastAShrinkInFlight(t *testing.T) {
	for replicas, want := range map[int32]int{1: 1, 2: 1, 3: 2} {
		p, shrink, next := newPasses(), scaleTo(2), scaleTo(replicas)
		shrink.Step.Shrinks, next.Step.AfterStatus = true, true
		p.pass(shrink)
		if p.pass(next); len(p.sent) != want {
			t.Errorf("after a shrink to 2 and a write of %d, %d writes were sent, want %d", replicas, len(p.sent), want)
		}
		if _, unknown := p.Expectations.Pending(Slot{Member: "east"}); unknown != (want == 2) {
			t.Errorf("after a write of %d, the shrink's outcome is unknown: %t", replicas, unknown)
		}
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
		"throttled":                             {outcome: Failed, most: 130},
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

func TestErrorsThatMayPassAreNoRejection(t *testing.T) {
	p := newPasses()
	began := p.now
	for _, outcome := range []Outcome{Unknown, Unknown, Failed, Unknown} {
		p.pass(scaleTo(2))
		p.answer(outcome)
		told, again := p.pass(scaleTo(2))
		if told.Rejection != "" || told.WriteFailure == nil || *told.WriteFailure != (scheduler.WriteFailure{Message: "no", Since: began}) {
			t.Fatalf("the plan was told of the rejection %q, and the failure %+v", told.Rejection, told.WriteFailure)
		}
		p.now = again
	}
	p.pass(scaleTo(2))
	p.answer(Succeeded)
	if told, _ := p.pass(); told.WriteFailure != nil {
		t.Errorf("the plan was told of %+v after a success", told.WriteFailure)
	}
}

func TestOutcomeOf(t *testing.T) {
	forbidden := func(cause string) *apierrors.StatusError {
		return apierrors.NewForbidden(schema.GroupResource{Resource: "deployments"}, "web", errors.New(cause))
	}
	terminating := forbidden("the namespace is being terminated")
	terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
	for err, want := range map[error]Outcome{
		forbidden(`admission webhook "policy" denied the request`):              Rejected,
		forbidden("exceeded quota: objects"):                                    Rejected,
		apierrors.NewBadRequest("no"):                                           Rejected,
		apierrors.NewInternalError(errors.New(`failed calling webhook "slow"`)): Failed,
		apierrors.NewTooManyRequests("slow down", 1):                            Failed,
		forbidden("status unknown for quota: objects"):                          Failed,
		terminating: Failed,
		apierrors.NewInternalError(errors.New("etcdserver: request timed out")): Unknown,
		apierrors.NewTimeoutError("no answer", 0):                               Unknown,
		errors.New("connection reset"):                                          Unknown,
		apierrors.NewUnauthorized("expired"):                                    Stale,
	} {
		if got := OutcomeOf(err); got != want {
			t.Errorf("%v: got the outcome %d, want %d", err, got, want)
		}
	}
}

func TestTheEventOfItsOwnStatusUpdateKeepsALaterPlan(t *testing.T) {
	withReplicas := func(version string, n int32) *v1.FleetDeployment {
		return &v1.FleetDeployment{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}, Status: v1.WorkloadStatus{Replicas: n}}
	}
	for observed, want := range map[int32]int32{2: 3, 9: 9} {
		s := State{Stored: withReplicas("1", 1), Sending: &withReplicas("1", 2).Status, Planned: withReplicas("1", 3)}
		if s.Sync(withReplicas("2", observed), nil, false); s.Planned.WorkloadStatus().Replicas != want {
			t.Errorf("after an event with %d replicas, the next plan starts from %d", observed, s.Planned.WorkloadStatus().Replicas)
		}
	}
}

func TestAnObstacleKeepsWhatTheNextPlanNeeds(t *testing.T) {
	w := &v1.FleetStatefulSet{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Status: v1.WorkloadStatus{
		Clusters:   []v1.ClusterStatus{{Name: "a", DesiredReplicas: 3}},
		Conditions: []metav1.Condition{{Type: v1.ConditionStalled, Status: metav1.ConditionTrue, Reason: v1.StalledOrdinalsUnsafe}},
	}}
	status := InternalError("no").StatusOf(w, time.Now())
	if kinds.Unplanned(status) == nil || status.ObservedGeneration != 2 || len(status.Clusters) != 1 || status.Conditions[0].Reason != v1.StalledOrdinalsUnsafe {
		t.Errorf("got %+v", status)
	}
}
