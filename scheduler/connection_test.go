package scheduler_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

func TestUnknownRoomIsNoReasonToMoveReplicasIn(t *testing.T) {
	w := deployment("replicas: 6")
	members := []scheduler.Member{member("a", holding(1)), member("b", holding(roomy))}
	unreadable := func(m *scheduler.Member) { m.Room = scheduler.Room{Bound: "nodes cannot be read"} }
	for range 2 {
		status := replan(w, unreadable, members...).Status
		if shares(&status) != "1/5" || !strings.HasPrefix(said(&status, "a"), "NoRoom: room for 1 when it was last known; room is unknown") {
			t.Errorf("got the shares %s and the reason %q", shares(&status), said(&status, "a"))
		}
	}
	if status := replan(w, holding(roomy), members...).Status; shares(&status) != "3/3" {
		t.Errorf("with room again, got the shares %s", shares(&status))
	}
}

func TestAMemberBehindALostProxySaysWhyItsFailoverIsHeld(t *testing.T) {
	at := func(d time.Duration) *metav1.MicroTime { return &metav1.MicroTime{Time: simulation.Epoch.Add(d)} }
	status := replan(deployment("replicas: 4"), func(m *scheduler.Member) {
		m.Contact, m.ProxyUnreachable = scheduler.Silent, true
		m.Clocks = v1.MemberClocks{SilentSince: at(-time.Minute), FailoverClockStart: at(-time.Minute), FailoverHeldUntil: at(time.Minute)}
	}, member("a", running(2)), member("b", running(2))).Status
	if shares(&status) != "2/2" || !strings.Contains(said(&status, "a"), "only its proxy may be down, so failover is held until") {
		t.Errorf("got the shares %s and the reason %q", shares(&status), said(&status, "a"))
	}
}

func TestOnlyADrainedMemberKeepsItsCopyAtZero(t *testing.T) {
	for key, wantRemoved := range map[string]bool{v1.TaintDrained: false, "example.com/retired": true} {
		a := member("a", running(0))
		a.Cluster.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoExecute}}
		steps := plan(deployment("replicas: 2"), a, member("b", running(2))).Steps
		if steps[0].Member != "a" || steps[0].Replicas != 0 || steps[0].Remove != wantRemoved {
			t.Errorf("with the taint %s, got the step %+v", key, steps[0])
		}
	}
}
