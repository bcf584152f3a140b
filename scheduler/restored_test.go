package scheduler_test

import (
	"testing"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

func TestSerialsTellARestoredMemberFromARestoredHost(t *testing.T) {
	for name, test := range map[string]struct {
		// serial is that of b's copy, which runs 2-3. The status gives a 0-3, and a runs inA of them.
		serial, highest int64
		inA             int32
		wantShares      string
		wantInB         int32
	}{
		"the member is older than the status":  {serial: 2, highest: 4, inA: 4, wantShares: "4/0"},
		"the same, and a has yet to start any": {serial: 4, highest: 4, inA: 2, wantShares: "4/0"},
		"the member is newer than the status":  {serial: 5, highest: 4, inA: 2, wantShares: "2/2", wantInB: 2},
		"the status has no serial yet":         {serial: 2, inA: 2, wantShares: "2/2", wantInB: 2},
	} {
		t.Run(name, func(t *testing.T) {
			set, all := statefulSet("replicas: 4, "+deletesClaims), &v1.OrdinalRange{Count: 4}
			*set.WorkloadStatus() = v1.WorkloadStatus{ObservedGeneration: 1, HighestSerial: test.highest,
				Clusters: []v1.ClusterStatus{{Name: "a", DesiredReplicas: 4, Ordinals: all, ClaimedOrdinals: all}, {Name: "b"}}}
			decision := plan(set, member("a", running(test.inA)), member("b", running(2), func(m *scheduler.Member) {
				m.Copy.FirstOrdinal, m.Copy.Serial = 2, test.serial
			}))
			if got := shares(&decision.Status); got != test.wantShares || len(decision.Steps) != 2 {
				t.Fatalf("got the shares %s and %d steps, want %s and 2", got, len(decision.Steps), test.wantShares)
			}
			if step := decision.Steps[1]; step.Replicas != test.wantInB || step.KeepClaims != (test.wantInB == 0) {
				t.Errorf("b's step is %+v, want %d replicas, and the claims kept if any stop", step, test.wantInB)
			}
		})
	}
}

func TestRestoredMember(t *testing.T) {
	// handedOver backs b up while it runs 2-3, and then moves that many of them to a.
	handedOver := func(t *testing.T, ordinals int32) *fleet {
		f := newFleet(t, roomy, roomy).start(statefulSet("replicas: 4, " + deletesClaims))
		f.b.Backup()
		f.Move(v1.MoveRequest{ID: "1", From: "b", To: "a", Replicas: ordinals})
		f.Run(minute)
		f.Annotate(v1.AnnotationMove, "")
		return f
	}
	sequences{
		"its doubled ordinals stop at first contact": func(t *testing.T) {
			f := handedOver(t, 2)
			pods := f.podsIn("a")
			f.b.Cut(minute)
			f.b.Restore()
			f.rangesAfter(minute, "0-3/2-3")
			f.rangesAfter(3*second, "0-3/none")
			f.want("ordinals", f.ordinals(anyPod)(), "[0123]")
			f.want("a's pods", f.podsIn("a"), pods)
			f.CheckRest()
		},
		"its copy had been removed": func(t *testing.T) {
			f := handedOver(t, 2)
			f.edit("placement: {clusters: [{name: a}]}")
			f.rangesAfter(minute, "0-3/-")
			f.b.Restore()
			f.rangesAfter(5*second, "0-3/-")
		},
		"the member that has the ordinals now is unreachable": func(t *testing.T) {
			f := handedOver(t, 2)
			f.a.Cut(forever)
			f.Run(minute)
			f.b.Restore()
			f.rangesAfter(second, "0-3/none")
			f.want("shares", shares(f.Status()), "4/0")
		},
		"it had been given more ordinals": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(statefulSet("replicas: 4"))
			f.a.Backup()
			f.b.Backup()
			f.Move(v1.MoveRequest{ID: "1", From: "b", To: "a", Replicas: 2})
			f.Run(minute)
			f.a.Restore()
			f.b.Restore()
			f.rangesAfter(minute, "0-3/none")
		},
		"an ordinal is on its way back to it": func(t *testing.T) {
			f := handedOver(t, 1)
			f.a.RejectWrites(5 * minute)
			f.Move(v1.MoveRequest{ID: "2", From: "a", To: "b", Replicas: 1})
			f.Run(minute)
			f.b.FailWrites(simulation.WriteFault{Lost: true})
			f.b.Restore()
			f.rangesAfter(10*second, "0-2/3")
			f.rangesAfter(10*minute, "0-1/2-3")
		},
		"a doubled pod stops although one that stays is not Ready": func(t *testing.T) {
			f := handedOver(t, 1)
			f.b.CrashPods(forever)
			f.b.Restore()
			f.Run(5 * second)
			f.want("ordinals", f.ordinals(anyPod)(), "[0123]")
		},
		"the host is down, and the controller is killed before it can record the restore": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(statefulSet("replicas: 4, " + deletesClaims + ", placement: {" + twoBlocks + "}"))
			f.b.Backup()
			f.edit("placement: {clusters: [{name: a, firstOrdinal: 0}, {name: b, firstOrdinal: 10, weight: 0}]}")
			f.rangesAfter(minute, "0-3/none")
			f.a.CrashPods(5 * minute) // b keeps its pods meanwhile.
			f.HostDown(minute)
			f.b.Restore()
			f.Run(30 * second)
			f.Restart(minute)
			f.rangesAfter(10*minute, "0-3/none")
		},
		"a Deployment gets its count and its template back": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 8"))
			f.b.Backup()
			f.Scale(4)
			f.SetImage("v2")
			f.Run(minute)
			f.b.Restore()
			f.countsAfter(minute, "2/2")
			f.revisionsAfter(0, "v2/v2")
		},
	}.run(t)
}
