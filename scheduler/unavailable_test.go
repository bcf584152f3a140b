package scheduler_test

import (
	"strings"
	"testing"
	"time"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

const twoTiers = "clusters: [{name: a}, {name: b, tier: 1}]"

func withImage(w *v1.FleetDeployment, image string) *v1.FleetDeployment {
	w.Spec.Template.Spec.Containers[0].Image = image
	return w
}

// apply is start without the wait.
func (f *fleet) apply(w v1.Workload) *fleet {
	f.App = f.Apply(w)
	f.Run(time.Second)
	return f
}

func TestReplicasThatCannotRun(t *testing.T) {
	sequences{
		"the image can be pulled in b but not in a": func(t *testing.T) {
			f := newFleet(t, roomy, roomy)
			f.a.FailStarts(forever)
			f.b.Startup = minute
			f.apply(deployment("replicas: 4")).countsAfter(4*minute, "2/2")
			f.says("Stalled", "False")
			f.countsAfter(90*second, "2/4")
			f.says("a", "Unavailable: its replicas were unavailable for 5m0s", "keeps 2 more replicas", "ImagePullBackOff")
			f.countsAfter(minute, "0/4")
			f.says("a", "tried again at", "ImagePullBackOff")
			f.says("Ready", "True")
			f.Scale(8)
			f.countsAfter(2*minute, "0/8")
		},
		"a member is limited to what it has available": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			pods := f.podsIn("a")
			f.a.FailStarts(forever)
			f.Scale(8)
			f.countsAfter(6*minute, "2/6")
			f.says("a", "Unavailable: limited to 2 replicas")
			f.want("a's pods", f.podsIn("a"), pods)
		},
		"a member is tried again with one replica, less and less often": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.a.CrashPods(forever)
			f.countsAfter(6*minute, "0/4")
			var retries []string
			f.phases(2*time.Hour, func() string {
				if at := f.Now().Sub(simulation.Epoch).Truncate(minute).String(); f.Counts() == "1/4" && len(retries) == int(f.Status().Clusters[0].Unavailable.Attempts) {
					retries = append(retries, at)
				}
				if f.available() != 4 {
					t.Fatalf("%d available\n%s", f.available(), f.Describe())
				}
				return ""
			})
			f.want("retries", strings.Join(retries, " "), "20m0s 45m0s 1h20m0s 1h55m0s")
		},
		"a member that recovers is used again, once": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.a.CrashPods(8 * minute)
			f.want("counts", f.phases(time.Hour, f.Counts), "2/2 2/4 0/4 1/4 2/3 2/2")
			f.says("a", "Weight")
			f.CheckRest()
		},
		"a retry whose pod is Ready for a moment takes nothing from the others": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.a.CrashPods(8 * minute)
			f.countsAfter(15*minute+20*second, "1/4")
			f.a.CrashPods(forever)
			f.want("counts", f.phases(10*minute, f.Counts), "1/4 0/4")
		},
		"no other member runs it, so one replica is tried first": func(t *testing.T) {
			f := newFleet(t, roomy, roomy)
			f.a.FailStarts(forever)
			f.apply(deployment("replicas: 4, placement: {"+twoTiers+"}")).countsAfter(5*minute+30*second, "4/1")
			f.says("b", "runs 1 extra replica")
			f.says("Stalled", "False")
			f.want("counts", f.phases(5*minute, f.Counts), "4/1 3/4 0/4")
		},
		"trials go on to a member in which it runs": func(t *testing.T) {
			f := newFleet(t, roomy, roomy, roomy)
			f.a.FailStarts(forever)
			f.b.FailStarts(forever)
			f.apply(deployment("replicas: 2, placement: {clusters: [{name: a}, {name: b, tier: 1}, {name: c, tier: 2}]}"))
			f.countsAfter(13*minute, "0/0/2")
		},
		"an image that is broken everywhere moves nothing": func(t *testing.T) {
			for _, image := range []string{"bad", "crash"} {
				f := newFleet(t, roomy, roomy).apply(withImage(deployment("replicas: 4"), image))
				f.want("counts", f.phases(time.Hour, f.Counts), "2/2")
				f.says("Stalled", "True Unavailable", "a: ", "b: ", "BackOff", "correct the template")
				f.CheckRest()
			}
		},
		"a trial that fails is taken away, and the workload stays Stalled through the next": func(t *testing.T) {
			for _, image := range []string{"bad", "crash"} {
				f := newFleet(t, roomy, roomy).apply(withImage(deployment("replicas: 4, placement: {"+twoTiers+"}"), image))
				f.want("counts", f.phases(11*minute, f.Counts), "4/- 4/1 4/0")
				f.want("Stalled", f.phases(time.Hour, func() string { return said(f.Status(), "Stalled")[:16] }), "True Unavailable")
				f.Scale(1)
				f.SetImage("v2")
				f.countsAfter(time.Hour, "1/0")
			}
		},
		"no other member has room": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4, placement: {clusters: [{name: a}, {name: b, maxReplicas: 2}]}"))
			f.a.CrashPods(time.Hour)
			pods := f.podsIn("a")
			f.countsAfter(30*minute, "2/2")
			f.says("Stalled", "True Unavailable", "a: CrashLoopBackOff", "No other member has room")
			f.Run(32 * minute)
			f.says("Ready", "True")
			f.says("a", "Weight")
			f.want("a's pods", f.podsIn("a"), pods)
		},
		"failover is Manual": func(t *testing.T) {
			for _, w := range []v1.Workload{deployment("replicas: 4, placement: {failover: Manual}"), statefulSet("replicas: 4")} {
				f := newFleet(t, roomy, roomy).start(w)
				f.a.CrashPods(forever)
				f.want("counts", f.phases(time.Hour, f.Counts), "2/2")
				f.says("Stalled", "True Unavailable", "a: CrashLoopBackOff", "Failover is Manual")
			}
		},
		"a bad new revision is left to its rollout": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4, placement: {unavailableAfter: 30s}"))
			f.SetImage("bad")
			f.want("counts", f.phases(time.Hour, f.Counts), "2/2")
			f.says("Stalled", "RolloutHalted")
		},
		"a rollout is not failed by a member that is being tried again": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4, rollout: {stages: [{clusters: [a]}]}"))
			f.a.CrashPods(forever)
			f.countsAfter(16*minute, "1/4")
			f.SetImage("v2")
			f.Run(minute)
			f.want("last good", f.Status().CurrentRevision, "v2")
		},
		"all of a's nodes are Unknown: replacements come first": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.b.Startup = minute
			f.a.NodesDown(1, forever)
			f.countsAfter(80*second, "2/4")
			f.says("a", "on nodes that have not been Ready", "keeps 2 more replicas until enough are available elsewhere")
			f.countsAfter(20*second, "0/4")
		},
	}.run(t)
}

// The model has no probes, restarts or rejections, so these give Plan the pods themselves.
func TestWhichPodsCountAsUnavailable(t *testing.T) {
	ago := func(d time.Duration) time.Time { return simulation.Epoch.Add(-d) }
	for name, test := range map[string]struct {
		pods     scheduler.Pods
		readyInB time.Duration
		want     string
	}{
		"unavailable for long":         {scheduler.Pods{Unavailable: []scheduler.UnavailablePod{{Since: ago(5 * minute)}}}, time.Hour, "0/2"},
		"not for long enough":          {scheduler.Pods{Unavailable: []scheduler.UnavailablePod{{Since: ago(4 * minute)}}}, time.Hour, "1/1"},
		"within its startup probe":     {scheduler.Pods{Unavailable: []scheduler.UnavailablePod{{Since: ago(-minute)}}}, time.Hour, "1/1"},
		"b's pod may be about to fail": {scheduler.Pods{Unavailable: []scheduler.UnavailablePod{{Since: ago(5 * minute)}}}, 8 * second, "1/1"},
		"rejected for long":            {scheduler.Pods{RejectedSince: ago(5 * minute)}, time.Hour, "0/2"},
		"rejected just now":            {scheduler.Pods{RejectedSince: ago(second)}, time.Hour, "1/1"},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := member("a", running(1)), member("b", running(1))
			a.Copy.Ready, a.Copy.Available, a.Pods = 0, 0, test.pods
			b.Pods.FirstReadyAt = ago(test.readyInB)
			if status := plan(deployment("replicas: 2"), a, b).Status; shares(&status) != test.want {
				t.Errorf("got %s, want %s", shares(&status), test.want)
			}
		})
	}
}

func TestRefusedDependency(t *testing.T) {
	refuses := func(m *scheduler.Member) { m.RefusedDependency = "Secret db was refused" }
	status := plan(deployment("replicas: 4, placement: {"+twoTiers+"}"), member("a", refuses), member("b")).Status
	if got := shares(&status); got != "0/4" {
		t.Errorf("got %s, want 0/4", got)
	}
	wantSaid(t, &status, "a", "MissingDependency", "Secret db was refused")
	wantSaid(t, &status, "Stalled", "True Rejected: a: Secret db was refused")
}

func TestRolloutWatchesUpdatedMembers(t *testing.T) {
	slow := func(t *testing.T, rollout string) *fleet {
		f := newFleet(t, roomy, roomy, roomy).start(deployment("replicas: 3, rollout: {" + rollout + "}"))
		f.b.Startup = minute
		return f
	}
	sequences{
		"an image that exits after 8 s": func(t *testing.T) {
			f := slow(t, "")
			f.SetImage("crash")
			f.Run(15 * second)
			f.says("Stalled", "True RolloutHalted: a lost availability after its update: CrashLoopBackOff")
			f.revisionsAfter(time.Hour, "crash/crash/v1")
			f.SetImage("v3")
			f.revisionsAfter(5*minute, "v3/v3/v3")
		},
		"an image that exits after 8 s, when the rollout has ended": func(t *testing.T) {
			for onFailure, want := range map[string]string{"Halt": "crash/crash", "Rollback": "v1/v1"} {
				f := newFleet(t, roomy, roomy).start(deployment("replicas: 2, rollout: {onFailure: " + onFailure + "}"))
				f.SetImage("crash")
				f.want("last good", f.phases(15*second, func() string { return f.Status().CurrentRevision }), "v1 crash v1")
				f.says("Stalled", "True", "a lost availability after its update: CrashLoopBackOff")
				f.revisionsAfter(time.Hour, want)
			}
		},
		"a crash long after its end is not the rollout's": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 2"))
			f.SetImage("v2")
			f.Run(2 * minute)
			f.a.CrashPods(forever)
			f.countsAfter(6*minute, "0/2")
			f.want("last good", f.Status().CurrentRevision, "v2")
		},
		"with a soak it reaches one member": func(t *testing.T) {
			f := slow(t, "soak: 30s")
			f.SetImage("crash")
			f.Run(15 * second)
			f.says("Stalled", "True RolloutHalted: a lost availability")
			f.revisionsAfter(time.Hour, "crash/v1/v1")
		},
		"with Rollback": func(t *testing.T) {
			f := slow(t, "onFailure: Rollback")
			f.SetImage("crash")
			f.revisionsAfter(5*minute, "v1/v1/v1")
			f.says("Stalled", "True RolledBack: a lost availability")
		},
		"a retry does not pass over the failed member": func(t *testing.T) {
			f := slow(t, "")
			f.SetImage("crash")
			f.Run(5 * minute)
			f.Annotate(v1.AnnotationRetryRollout, "1")
			f.revisionsAfter(time.Hour, "crash/crash/v1")
			f.says("Stalled", "RolloutHalted")
		},
		"a node that is away for a moment holds it up, and does not fail it": func(t *testing.T) {
			f := slow(t, "")
			f.SetImage("v2")
			f.Run(55 * second)
			f.a.NodesDown(1, 25*second)
			f.revisionsAfter(20*second, "v2/v2/v1")
			f.says("RollingUpdate", "waiting for a to be as available as it was")
			f.revisionsAfter(minute, "v2/v2/v2")
			f.says("Ready", "True")
		},
		"replicas that are added meanwhile do not fail it": func(t *testing.T) {
			f := slow(t, "")
			f.SetImage("v2")
			f.Run(10 * second)
			f.a.Startup = 3 * minute
			f.Scale(9)
			f.revisionsAfter(2*minute, "v2/v2/v2")
			f.says("Stalled", "False")
		},
	}.run(t)
}
