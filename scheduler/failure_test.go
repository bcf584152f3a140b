package scheduler_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/simulation"
)

func TestFailureAndReturn(t *testing.T) {
	sequences{
		"2/2; a is cut off, then returns": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			pods := f.podsIn("a")
			f.a.Cut(5 * minute)
			f.countsAfter(30*second, "2/2")
			f.says("a", "Unknown: unreachable since", "fails over at")
			f.countsAfter(3*second, "2/4")
			f.want("shares", shares(f.Status()), "0/4")
			f.countsAfter(5*minute, "2/4")
			f.says("a", "Settling: reachable again, and not changed until")
			f.countsAfter(minute, "2/2")
			f.want("a's pods", f.podsIn("a"), pods)
		},
		"until a member is lost only growth goes elsewhere": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.a.Cut(minute)
			f.Run(5 * second)
			f.Scale(8)
			f.countsAfter(second, "2/6")
		},
		"a restart does not set the failover clock back": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.a.Cut(forever)
			f.Run(20 * second)
			f.Restart(second)
			f.countsAfter(13*second, "2/4")
		},
		"A drain, with pods that take 60 s to be Ready": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 8"))
			f.b.Startup = minute
			f.a.Taint(v1.TaintDrained)
			f.countsAfter(50*second, "4/6")
			f.countsAfter(minute, "2/8")
			f.countsAfter(minute, "0/8")
		},
		"a cordon stops growth and moves nothing": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.a.Taint(v1.TaintCordoned)
			f.Scale(8)
			f.countsAfter(minute, "2/6")
			f.a.Untaint(v1.TaintCordoned)
			f.countsAfter(minute, "4/4")
		},
		"replicas with data stay through a drain and a silence, and move by a fence": func(t *testing.T) {
			w := deployment("replicas: 4")
			w.Spec.Template.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
			f := newFleet(t, roomy, roomy).start(w)
			f.a.Taint(v1.TaintDrained)
			f.countsAfter(time.Hour, "2/2")
			f.says("a", "HoldsData:", "a Migration or a fence")
			f.a.Cut(forever)
			f.countsAfter(time.Hour, "2/2")
			f.a.Taint(v1.TaintFenced)
			f.countsAfter(second, "2/4")
		},
		"3/3; b is unreachable; failover: Manual": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 6, placement: {failover: Manual}"))
			f.b.Cut(forever)
			f.countsAfter(time.Hour, "3/3")
			f.says("b", "Unknown:", "wait for a drain or a fence")
			f.says("Ready", "False", "3 of 6", "b: unreachable since")
			f.b.Taint(v1.TaintDrained)
			f.countsAfter(second, "6/3")
		},
		"b's Secret is missing for 5 s, or its token is revoked": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.b.RefuseCredentials(forever)
			f.countsAfter(time.Hour, "2/2")
			f.says("b", "Unknown: keeps its share, but cannot be read: the probe failed")
		},
		"b's API answers but none of its nodes is Ready": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.b.NodesDown(1, time.Hour)
			f.countsAfter(29*second, "2/2")
			f.countsAfter(10*second, "4/0")
			f.countsAfter(2*time.Hour, "2/2")
		},
		"one of b's nodes is lost, and b takes a while to delete its pod": func(t *testing.T) {
			f := newFleet(t, roomy, 2)
			f.b.AddNode(2)
			f.b.AddNode(2)
			f.start(deployment("replicas: 6, placement: {rebalance: false}"))
			f.b.DeleteLag = 10 * second
			f.b.NodesDown(1, time.Hour)
			f.want("counts", f.phases(5*minute, f.Counts), "3/3 4/3 4/2")
		},
		"b is up and down every 20 s": func(t *testing.T) {
			for failoverAfter, want := range map[string]string{"30s": "2/2", "10s": "2/2 4/2"} {
				f := newFleet(t, roomy, roomy).start(deployment("replicas: 4, placement: {failoverAfter: " + failoverAfter + "}"))
				ticks := 0
				f.want("counts", f.phases(20*minute, func() string {
					if ticks++; ticks%400 == 1 {
						f.b.Cut(20 * second)
					}
					return f.Counts()
				}), want)
				f.countsAfter(time.Hour, "2/2")
			}
		},
		"The host loses all three members for 10 minutes; they return one by one": func(t *testing.T) {
			f := newFleet(t, roomy, roomy, roomy).start(deployment("replicas: 6"))
			for i, m := range f.members {
				m.Cut(10*minute + time.Duration(i)*2*minute)
			}
			f.Run(minute)
			f.says("a", "failover waits until another member answers")
			f.want("counts", f.phases(30*minute, f.Counts), "2/2/2")
		},
		"most regions become unreachable together": func(t *testing.T) {
			f := newFleet(t, roomy, roomy, roomy).start(deployment("replicas: 6"))
			f.b.Cut(forever)
			f.c.Cut(forever)
			f.countsAfter(2*minute, "2/2/2")
			f.says("b", "most regions became unreachable together", "unless it is drained")
			f.b.Taint(v1.TaintDrained)
			f.countsAfter(2*minute, "4/2/2")
			f.countsAfter(2*minute, "6/2/2")
		},
		"a (tier 0) holds 6 and is unreachable under Manual; b runs 6; scale 12 to 6": func(t *testing.T) {
			f := newFleet(t, 6, roomy).start(deployment("replicas: 12, placement: {failover: Manual, clusters: [{name: a}, {name: b, tier: 1}]}"))
			f.a.Cut(forever)
			f.Run(minute)
			f.Scale(6)
			f.countsAfter(time.Hour, "6/6")
		},
		"A full fleet, rebalance: false; a's replacements are Pending; a returns": func(t *testing.T) {
			f := newFleet(t, 3, 3).start(deployment("replicas: 6, placement: {rebalance: false}"))
			pods := f.podsIn("a")
			f.a.Cut(5 * minute)
			f.countsAfter(2*minute, "3/6")
			f.countsAfter(10*minute, "3/3")
			f.want("a's pods", f.podsIn("a"), pods)
		},
		"without rebalance the returning surplus goes": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 6, placement: {rebalance: false}"))
			f.a.Cut(5 * minute)
			f.countsAfter(10*minute, "0/6")
		},
		"A write to a is held by a partition, the plan changes, and then the write arrives": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 10"))
			pods := f.podsIn("a")
			f.a.Cut(20 * second)
			f.Scale(2)
			f.Run(10 * second)
			f.Scale(10)
			f.countsAfter(5*minute, "5/5")
			f.want("a's pods", f.podsIn("a"), pods)
		},
		"b's quota is 4 pods, all of them Warm placeholders; a is lost": func(t *testing.T) {
			f := newFleet(t, roomy, 4).start(deployment("replicas: 4, placement: {clusters: [{name: a}, {name: b, tier: 1, standby: {mode: Warm}}]}"))
			f.a.Cut(forever)
			f.want("placeholders and counts", f.phases(minute, func() string { return f.Placeholders() + "," + f.Counts() }), "0/4,4/0 0/0,4/4")
		},
		"Cold standby is the copy alone": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4, placement: {clusters: [{name: a}, {name: b, tier: 1, standby: {mode: Cold}}]}"))
			f.countsAfter(0, "4/0")
			f.want("placeholders", f.Placeholders(), "0/0")
		},
		"6/6/6 under a 100% spread of 12; c is lost": func(t *testing.T) {
			f := newFleet(t, roomy, roomy, roomy).start(deployment("replicas: 12, placement: {spread: {}}"))
			f.c.Cut(10 * minute)
			f.Run(5 * minute)
			f.want("shares", shares(f.Status()), "6/6/0")
			f.says("Survivable", "False DomainLost: member c is lost")
			f.want("counts", f.phases(10*minute, f.Counts), "6/6/6")
			f.says("Survivable", "True")
		},
		"a member whose nodes return is lost no more, although they are full": func(t *testing.T) {
			f := newFleet(t, roomy, 2, roomy).start(deployment("replicas: 4, placement: {spread: {}}"))
			f.b.NodesDown(1, 10*minute)
			other := deployment("replicas: 2, placement: {clusters: [{name: b}], failover: Manual}")
			other.Name = "other"
			f.Run(5 * minute)
			f.says("Survivable", "False DomainLost: member b is lost")
			f.b.StalePods(6 * minute) // The other workload's pods have the room by the time that it is seen.
			f.Apply(other)
			f.countsAfter(10*minute, "4/0/4")
			f.says("Survivable", "True")
		},
		"the count is raised while a shrink is on its way": func(t *testing.T) {
			f := newFleet(t, roomy).start(deployment("replicas: 6"))
			pods := f.podsIn("a")
			// The shrink arrives before its sender gives up, and after a write that does not wait for it.
			f.a.FailWrites(simulation.WriteFault{Delay: 2 * second}, simulation.WriteFault{Delay: second / 2})
			f.Scale(1)
			f.Run(second)
			f.Scale(6)
			f.want("counts", f.phases(minute, f.Counts), "6")
			f.want("a's pods", f.podsIn("a"), pods)
		},
		"a recorded shrink that has not landed is paid for again": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 6, placement: {clusters: [{name: a}, {name: b, weight: 0, minReplicas: 3}]}"))
			f.a.Startup = time.Hour
			f.b.FailWrites(simulation.WriteFault{Lost: true})
			f.edit("replicas: 0, placement: {clusters: [{name: a}, {name: b, weight: 0}]}")
			f.Run(second)
			f.Scale(2)
			f.countsAfter(minute, "1/2")
		},
		"pods on a dead node do not pay for a shrink": func(t *testing.T) {
			f := newFleet(t, 3, 3)
			f.a.AddNode(3)
			f.start(deployment("replicas: 9, placement: {clusters: [{name: a}, {name: b, tier: 1}]}"))
			f.a.NodesDown(1, 20*second)
			f.Scale(2)
			if fewest, _ := f.extremes(minute); fewest < 2 {
				t.Errorf("%d available at the least, want 2", fewest)
			}
		},
		"a Duplicated workload is not drained on the word of an unread member": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 3, placement: {policy: Duplicated}"))
			f.b.RefuseCredentials(10 * minute)
			f.Run(5 * second)
			f.a.Taint(v1.TaintDrained)
			f.countsAfter(5*minute, "3/3")
			f.countsAfter(10*minute, "0/3")
		},
		"a restart moves no pending replica": func(t *testing.T) {
			f := newFleet(t, 6, 2, 3).start(deployment("replicas: 12, placement: {policy: Capacity}"))
			f.CheckRest()
			f.says("Scaling", "1 pending until a member has room")
		},
		"a member grows while another keeps what is unplaced": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 6"))
			f.edit("placement: {clusters: [{name: b, maxReplicas: 4}]}")
			f.countsAfter(minute, "2/4")
			f.says("a", "keeps 2 more replicas until another member can take them")
			f.CheckRest()
		},
	}.run(t)
}
