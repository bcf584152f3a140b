package scheduler_test

import (
	"testing"
	"time"

	"shoal.dev/shoal/internal/ownership"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

const (
	second = time.Second
	minute = time.Minute
)

type sequences map[string]func(*testing.T)

func (s sequences) run(t *testing.T) {
	for name, test := range s {
		t.Run(name, test)
	}
}

func TestScalingAndOwnership(t *testing.T) {
	sequences{
		"10 replicas on a; weights change to 1:1": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 10, placement: {clusters: [{name: a}]}"))
			f.edit("placement: {clusters: [{name: a}, {name: b}]}")
			if fewest, most := f.extremes(minute); fewest < 10 || most != 13 {
				t.Errorf("%d available at the least and %d pods at the most, want 10 and 13", fewest, most)
			}
			f.countsAfter(0, "5/5")
		},
		"5/5; scale to 0 and at once back to 10": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 10"))
			pods := f.podsIn("a")
			f.a.FailWrites(simulation.WriteFault{Delay: 20 * second})
			f.Scale(0)
			f.Run(15 * time.Millisecond)
			f.Scale(10)
			f.countsAfter(minute, "5/5")
			f.want("a's pods", f.podsIn("a"), pods)
		},
		"A move is undone while its source is still deleting pods": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4, placement: {maxSurge: 100%, clusters: [{name: a}]}"))
			f.a.DeleteLag = 10 * second
			f.edit("placement: {clusters: [{name: a, weight: 0}, {name: b}]}")
			f.countsAfter(3*second, "0/4")
			f.edit("placement: {clusters: [{name: a}, {name: b, weight: 0}]}")
			f.countsAfter(second, "4/4")
			f.says("b", "keeps 4 more replicas until a has finished an earlier shrink")
			if fewest, _ := f.extremes(minute); fewest != 4 {
				t.Errorf("%d available at the least, want 4", fewest)
			}
			f.countsAfter(0, "4/0")
		},
		"Someone raises a copy that is still deleting pods": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4, placement: {maxSurge: 100%, clusters: [{name: a}]}"))
			f.a.DeleteLag = 10 * second
			f.edit("placement: {clusters: [{name: a, weight: 0}, {name: b}]}")
			f.countsAfter(3*second, "0/4")
			f.a.Drift(f.App, "kubectl", 4)
			f.edit("placement: {clusters: [{name: a}, {name: b, weight: 0}]}")
			if fewest, _ := f.extremes(minute); fewest != 4 {
				t.Errorf("%d available at the least, want 4", fewest)
			}
			f.countsAfter(0, "4/0")
		},
		"A move is undone before its source has seen the shrink": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4, placement: {maxSurge: 100%, clusters: [{name: a}]}"))
			pods := f.podsIn("a")
			f.a.StopControllers(minute)
			f.edit("placement: {clusters: [{name: a, weight: 0}, {name: b}]}")
			f.countsAfter(3*second, "0/4")
			f.edit("placement: {clusters: [{name: a}, {name: b, weight: 0}]}")
			f.countsAfter(80*second, "4/4")
			f.countsAfter(10*second, "4/0")
			f.want("a's pods", f.podsIn("a"), pods)
			f.CheckRest()
		},
		"An image that never starts": func(t *testing.T) {
			w := deployment("replicas: 2")
			w.Spec.Template.Spec.Containers[0].Image = "bad"
			f := newFleet(t, roomy, roomy).start(w)
			f.says("Ready", "False", "a: ImagePullBackOff")
			f.SetImage("v2")
			f.revisionsAfter(minute, "v2/v2")
			f.says("Ready", "True")
		},
		"Image changed while b's own controllers are stopped": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.b.StopControllers(5 * minute)
			f.SetImage("v2")
			f.revisionsAfter(4*minute, "v2/v2")
			f.says("Ready", "False RollingUpdate: updating b")
			f.Run(2 * minute)
			f.says("Ready", "True")
		},
		"Converged, idle, then the controller restarts": func(t *testing.T) {
			f := newFleet(t, 2, roomy, roomy).start(deployment("replicas: 10"))
			f.CheckRest()
			f.countsAfter(0, "2/4/4")
		},
		"An autoscaler in b keeps setting b's count": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			before := f.MemberWrites
			for range 240 {
				f.b.Drift(f.App, "HorizontalPodAutoscaler web", 7)
				f.Run(15 * second)
			}
			if writes := f.MemberWrites - before; writes < 2 || writes > 15 {
				t.Errorf("%d writes in an hour, want a few", writes)
			}
			f.says("b", "HorizontalPodAutoscaler web keeps changing the copy")
			f.countsAfter(time.Hour, "2/2")
		},
		"a first drift is undone at once, and a pause holds no edit back": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.b.Drift(f.App, "kubectl", 0)
			f.countsAfter(second, "2/2")
			f.b.Drift(f.App, "kubectl", 0)
			f.countsAfter(2*second, "2/0")
			f.Scale(6)
			f.countsAfter(second/2, "3/3")
		},
		"A same-named Deployment already in b": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 0"))
			f.b.CreateUnmanaged(f.App, 1)
			f.Scale(4)
			f.countsAfter(minute, "4/1")
			f.says("b", "Conflict:", "shoal adopt web -n shop")
			pods := f.podsIn("b")
			f.edit("replicas: 2")
			f.Annotate(v1.AnnotationAdopt, "true")
			f.countsAfter(minute, "1/1")
			f.want("b's pods", f.podsIn("b"), pods)
		},
		"Placement changes from a to b": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 2, placement: {maxSurge: 100%, clusters: [{name: a}]}"))
			f.b.Startup = minute
			f.edit("placement: {clusters: [{name: b}]}")
			f.countsAfter(50*second, "2/2")
			f.says("Rebalancing", "True", "a: keeps 2 more replicas until enough are available elsewhere")
			f.countsAfter(20*second, "-/2")
		},
		"an eligible member keeps its copy at zero": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 2"))
			f.Scale(0)
			f.countsAfter(minute, "0/0")
		},
		"Host restored from a backup saying 4 replicas of v1; the fleet runs 40 of v5": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.Backup()
			f.Scale(40)
			f.SetImage("v5")
			f.Run(5 * minute)
			writes := f.MemberWrites
			f.Restore()
			f.Run(minute)
			for range 5 { // Edits lift the generation past the copies'.
				f.Scale(4)
			}
			f.countsAfter(time.Hour, "20/20")
			f.says("Stalled", "True Frozen", "restored from a backup", "shoal adopt web -n shop")
			if f.MemberWrites != writes {
				t.Errorf("%d writes while frozen", f.MemberWrites-writes)
			}
			f.Adopt()
			f.countsAfter(5*minute, "2/2")
			f.revisionsAfter(0, "v1/v1")
		},
		"a rebuilt host takes over what runs, as it runs": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(statefulSet("replicas: 5"))
			pods, ranges := f.podsIn("a")+f.podsIn("b"), f.Ranges()
			f.Rebuild()
			f.Run(minute)
			f.says("Stalled", "managed by another Shoal installation")
			f.Adopt()
			f.rangesAfter(minute, ranges)
			f.says("Ready", "True")
			f.want("pods", f.podsIn("a")+f.podsIn("b"), pods)
		},
		"suspend stops all writes, and a suspended member keeps what it has": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 4"))
			f.edit("replicas: 8, suspend: true")
			f.countsAfter(minute, "2/2")
			f.says("Ready", "False Suspended")
			f.a.Edit(func(c *v1.MemberCluster) { c.Spec.Suspend = true })
			f.edit("suspend: false")
			f.countsAfter(minute, "2/6")
		},
		"a placement that lasts waits for the members that are connecting": func(t *testing.T) {
			f := newFleet(t, roomy, roomy, roomy)
			f.Restart(0)
			f.start(deployment("replicas: 6, placement: {rebalance: false}")).countsAfter(0, "2/2/2")
		},
		"shoal.dev/rebalance returns to the weights once": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment("replicas: 6, placement: {rebalance: false, clusters: [{name: a}]}"))
			f.edit("placement: {clusters: [{name: a}, {name: b}]}")
			f.countsAfter(minute, "6/-")
			f.Annotate(v1.AnnotationRebalance, "1")
			f.countsAfter(minute, "3/3")
			f.edit("placement: {clusters: [{name: a, weight: 5}, {name: b}]}")
			f.countsAfter(minute, "3/3")
		},
	}.run(t)
}

func TestTookOver(t *testing.T) {
	tests := map[string]struct {
		tookOver, uid string
		generation    int64
		want          bool
	}{
		"its own":                        {"", "uid", 1, true},
		"its own, from the future":       {"", "uid", 2, false},
		"another's":                      {"", "old", 1, false},
		"taken over":                     {"x/1, old/7", "old", 7, true},
		"written again by the old host":  {"old/7", "old", 8, false},
		"its own, raised above the mark": {"old/7", "uid", 8, true},
		"a mark that does not parse":     {"old/x", "old", 1, false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w, m := deployment(""), member("a", running(1))
			w.Annotations = map[string]string{v1.AnnotationTookOver: test.tookOver}
			m.Copy.HostUID, m.Copy.HostGeneration = test.uid, test.generation
			decision := plan(w, m)
			owns := ownership.LineageOf(w).Owns(test.uid, test.generation)
			if owns != test.want || (decision.Status.Frozen == nil) != test.want || (len(decision.Steps) > 0) != test.want {
				t.Errorf("want owned to be %t, but planned %+v", test.want, decision)
			}
		})
	}
}

func TestEditedCopiesAreTakenOverAsTheyRun(t *testing.T) {
	w, a, b := deployment("replicas: 2"), member("a", running(1)), member("b", running(1))
	w.Annotations = map[string]string{v1.AnnotationTookOver: "old/7"}
	for _, c := range []*scheduler.Copy{a.Copy, b.Copy} {
		c.HostUID, c.Revision, c.DriftBy = "old", "before-the-edit", "kubectl-edit"
	}
	decision := plan(w, a, b)
	if steps := decision.Steps; len(steps) != 2 || steps[0].Revision != decision.Status.UpdateRevision || steps[1].Revision != steps[0].Revision {
		t.Errorf("want the spec's revision in both members, but planned %+v", steps)
	}
}

func TestObservedCapacity(t *testing.T) {
	sequences{
		"1 replica in a; its only node is cordoned and the pod evicted; no further event": func(t *testing.T) {
			f := newFleet(t, roomy, roomy)
			f.a.BlockScheduling(forever)
			f.App = f.Apply(deployment("replicas: 1, placement: {clusters: [{name: a, weight: 2}, {name: b}]}"))
			f.countsAfter(29*second, "1/-")
			f.countsAfter(6*second, "0/1")
			f.says("a", "NoRoom: room for 0; tried again at", "Unschedulable for 30s")
		},
		"An admission policy in a refuses the pods": func(t *testing.T) {
			f := newFleet(t, roomy, roomy)
			f.a.RefusePods(forever)
			f.App = f.Apply(deployment("replicas: 4"))
			f.countsAfter(20*second, "0/4")
			f.says("a", "pods were refused: denied by policy")
		},
		"a member that rejects the copy": func(t *testing.T) {
			f := newFleet(t, roomy, roomy)
			f.a.RejectWrites(10 * minute)
			f.App = f.Apply(deployment("replicas: 4"))
			f.countsAfter(20*second, "-/4")
			f.says("Stalled", "True Rejected: a: denied by a webhook")
			f.countsAfter(time.Hour, "2/2")
			f.says("Ready", "True")
		},
		"a cap is tried again ever more rarely, and does not last": func(t *testing.T) {
			f := newFleet(t, roomy, roomy)
			f.a.BlockScheduling(3 * time.Hour)
			f.start(deployment("replicas: 4"))
			before := f.MemberWrites
			if fewest, _ := f.extremes(time.Hour); fewest < 4 || f.MemberWrites-before > 12 {
				t.Errorf("%d available at the least, and %d writes", fewest, f.MemberWrites-before)
			}
			f.countsAfter(3*time.Hour, "2/2")
		},
		"a has 1 GPU; b (tier 1) has no node but autoscales GPUs; the GPU is only a limit; scale 1, 3, 1": func(t *testing.T) {
			f := newFleet(t, 1, 8).start(deployment("replicas: 1, placement: {clusters: [{name: a}, {name: b, tier: 1}]}"))
			f.countsAfter(0, "1/-")
			f.Scale(3)
			f.countsAfter(minute, "1/2")
			f.Scale(1)
			f.countsAfter(minute, "1/0")
		},
		"b autoscales with a 5m timeout, and its nodes take 4m": func(t *testing.T) {
			f := newFleet(t, roomy, roomy)
			f.b.Edit(func(c *v1.MemberCluster) { c.Spec.NodeAutoscaling = &v1.NodeAutoscaling{} })
			f.b.BlockScheduling(4 * minute)
			f.App = f.Apply(deployment("replicas: 4"))
			f.want("counts", f.phases(6*minute, f.Counts), "-/- 2/2")
		},
		"10 in a; the requests triple, so that 3 fit": func(t *testing.T) {
			f := newFleet(t, 10, roomy).start(deployment("replicas: 10, placement: {clusters: [{name: a}, {name: b, tier: 1}]}"))
			f.SetImage("v2big")
			f.countsAfter(5*minute, "3/7")
			f.revisionsAfter(0, "v2big/v2big")
			f.says("Ready", "True")
		},
		"pending replicas move when room appears elsewhere": func(t *testing.T) {
			f := newFleet(t, 2, 2).start(deployment("replicas: 8"))
			f.want("shares", shares(f.Status()), "2+2/2+2")
			f.b.AddNode(roomy)
			f.countsAfter(minute, "2/6")
		},
		"two workloads do not spend the same room": func(t *testing.T) {
			f := newFleet(t, 4, roomy)
			spec := "replicas: 4, placement: {clusters: [{name: a}, {name: b, tier: 1}]}"
			first := f.Apply(deployment(spec))
			f.App = f.Apply(deployment(spec))
			f.want("counts", f.phases(minute, func() string { return first.Counts() + "," + f.Counts() }), "-/-,-/- 4/-,-/4")
		},
	}.run(t)
}
