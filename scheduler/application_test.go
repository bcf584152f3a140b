package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

// application takes the YAML fields of a spec, written without the outer braces.
func application(fields string) *v1.FleetApplication {
	a := &v1.FleetApplication{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "shop", Generation: 1}}
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), &a.Spec); err != nil {
		panic(err)
	}
	return a
}

func partOfShop(w v1.Workload, name string) v1.Workload {
	w.SetName(name)
	w.SetLabels(map[string]string{v1.LabelApplication: "shop"})
	return w
}

// spaceOf has one resource. The nodes have those amounts free, and each workload's pods take one of the sizes.
func spaceOf(nodes, sizes []int64) (space scheduler.Space) {
	for _, free := range nodes {
		space.Nodes = append(space.Nodes, []int64{free})
	}
	for _, size := range sizes {
		pods := scheduler.PodSpace{Room: scheduler.Room{Known: true, Bound: "no node has room"}, Requests: []int64{size}}
		for _, free := range nodes {
			pods.OnNode = append(pods.OnNode, int32(free/size))
			pods.Room.Free += int32(free / size)
		}
		space.Pods = append(space.Pods, pods)
	}
	return space
}

func inputOf(a *v1.FleetApplication, members []scheduler.Member, workloads ...v1.Workload) scheduler.ApplicationInput {
	in := scheduler.ApplicationInput{Now: simulation.Epoch, Application: a, Space: func(string) scheduler.Space { return scheduler.Space{} }}
	for _, w := range workloads {
		in.Parts = append(in.Parts, scheduler.Part{Input: scheduler.Input{Now: in.Now, Workload: kinds.InApplication(w, a), Revision: "v1", Members: members}})
	}
	return in
}

func readyOf(status *v1.ApplicationStatus) string {
	c := meta.FindStatusCondition(status.Conditions, v1.ConditionReady)
	return c.Reason + ": " + c.Message
}

func TestFirstChoice(t *testing.T) {
	const inOrder = "placement: {clusters: [{name: a}, {name: b, tier: 1}, {name: c, tier: 2}]}"
	cordoned := func(m *scheduler.Member) {
		m.Cluster.Spec.Taints = []corev1.Taint{{Key: v1.TaintCordoned, Effect: corev1.TaintEffectNoSchedule}}
	}
	// The application has two pods of size 1, and one of size 3.
	for name, c := range map[string]struct {
		spec        string
		nodes       [3][]int64
		changeA     func(*scheduler.Member)
		want, ready string
	}{
		"the lowest tier":                            {spec: "colocate: {}, " + inOrder, nodes: [3][]int64{{5}, {50}, {50}}, want: "a"},
		"then the highest weight":                    {spec: "colocate: {}, placement: {clusters: [{name: '*'}, {name: b, weight: 2}]}", nodes: [3][]int64{{50}, {5}, {50}}, want: "b"},
		"then the most room":                         {spec: "colocate: {}", nodes: [3][]int64{{10}, {10}, {30}}, want: "c"},
		"room for each workload alone is not enough": {spec: "colocate: {}, " + inOrder, nodes: [3][]int64{{4}, {5}, {50}}, want: "b"},
		"nor is room that no one node has":           {spec: "colocate: {}, " + inOrder, nodes: [3][]int64{{2, 2, 2}, {5}, {50}}, want: "b"},
		"the largest pod is placed first":            {spec: "colocate: {}, " + inOrder, nodes: [3][]int64{{3, 1, 1}, {50}, {50}}, want: "a"},
		"each of two members needs only its part":    {spec: "colocate: {clusters: 2}, " + inOrder, nodes: [3][]int64{{4}, {3}, {4}}, want: "a,c"},
		"a cordoned member takes no application":     {spec: "colocate: {}, " + inOrder, nodes: [3][]int64{{50}, {50}, {50}}, changeA: cordoned, want: "b"},
		"nor does one that lacks a dependency": {spec: "colocate: {}, " + inOrder, nodes: [3][]int64{{50}, {50}, {50}},
			changeA: func(m *scheduler.Member) { m.Lacks = "Secret db" }, want: "b"},
		"it stays where it already runs whole": {spec: "colocate: {}", nodes: [3][]int64{{5}, {50}, {50}}, changeA: running(1), want: "a"},
		"where nothing fits, the most of it does": {spec: "colocate: {}, " + inOrder, nodes: [3][]int64{{1}, {4}, {1}}, want: "b",
			ready: "NoRoom: b cannot run all its workloads; web: the nodes have no room for it beside the other workloads. It stays whole"},
		"too few members": {spec: "colocate: {clusters: 3}", nodes: [3][]int64{{50}, {50}, {50}}, changeA: cordoned, want: "b,c",
			ready: "Unplaced: it needs 3 members for all its workloads, and has 2: a: cordoned"},
	} {
		t.Run(name, func(t *testing.T) {
			members := []scheduler.Member{member("a"), member("b"), member("c")}
			if c.changeA != nil {
				c.changeA(&members[0])
			}
			in := inputOf(application(c.spec), members, partOfShop(deployment("replicas: 2"), "web"), partOfShop(deployment("replicas: 1"), "worker"))
			in.Space = func(name string) scheduler.Space { return spaceOf(c.nodes[name[0]-'a'], []int64{1, 3}) }
			status := scheduler.PlanApplication(in).Status
			if status.Members != c.want || !strings.HasPrefix(readyOf(&status), c.ready) {
				t.Errorf("got %s and %q, want %s and %q", status.Members, readyOf(&status), c.want, c.ready)
			}
		})
	}
}

func TestFirstChoiceWaitsForTheRestOfAFile(t *testing.T) {
	web := partOfShop(deployment(""), "web")
	web.SetCreationTimestamp(metav1.NewTime(simulation.Epoch))
	in := inputOf(application("colocate: {}"), []scheduler.Member{member("a")}, web)
	early := scheduler.PlanApplication(in)
	in.Now = early.WakeAt
	if late := scheduler.PlanApplication(in); early.Status.Members != "" || late.Status.Members != "a" {
		t.Errorf("chose %q at once and %q at %s, want nothing and a", early.Status.Members, late.Status.Members, in.Now)
	}
}

func TestTooManyWorkloadsToColocate(t *testing.T) {
	in := inputOf(application("colocate: {}"), []scheduler.Member{member("a")}, slices.Repeat([]v1.Workload{partOfShop(deployment(""), "web")}, 251)...)
	if status := scheduler.PlanApplication(in).Status; status.Blocked == "" || !strings.HasPrefix(readyOf(&status), "ApplicationConflict: it has 251 workloads") {
		t.Errorf("got %q, want it blocked", readyOf(&status))
	}
}

func TestWorkloadsThatCannotFollowAreLeftAsTheyAre(t *testing.T) {
	for name, c := range map[string]struct {
		workload    v1.Workload
		application *v1.FleetApplication
		want        string
	}{
		"no application": {deployment("replicas: 5"), nil, "True MissingApplication: there is no FleetApplication shop"},
		"a set in two members": {statefulSet("replicas: 5"), application("colocate: {clusters: 2}"),
			"True ApplicationConflict: left as it is by the application shop: a FleetStatefulSet runs each ordinal once"},
		"a duplicated set": {statefulSet("replicas: 5"), application("placement: {policy: Duplicated}"), "Duplicated would run each ordinal"},
		"a set with blocks": {statefulSet("replicas: 5, placement: {clusters: [{name: a, firstOrdinal: 0}]}"), application("placement: {}"),
			"would replace the set's firstOrdinal blocks"},
	} {
		t.Run(name, func(t *testing.T) {
			w := kinds.InApplication(partOfShop(c.workload, "web"), c.application)
			decision := scheduler.Plan(scheduler.Input{Now: simulation.Epoch, Workload: w, Application: c.application, Revision: "v1",
				Members: []scheduler.Member{member("a", running(2)), member("b")}})
			if len(decision.Steps) > 0 || decision.Status.Clusters[0].DesiredReplicas != 2 {
				t.Errorf("got the steps %+v and the shares %s, want none and 2 in a", decision.Steps, shares(&decision.Status))
			}
			wantSaid(t, &decision.Status, v1.ConditionStalled, c.want)
		})
	}
}

// shopFleet runs an application that prefers a, then b, then c.
type shopFleet struct {
	*fleet
	parts []*simulation.App
}

func startShop(t *testing.T, slots []int, workloads ...v1.Workload) *shopFleet {
	f := &shopFleet{fleet: newFleet(t, slots...)}
	f.ApplyApplication(application("colocate: {}, placement: {clusters: [{name: a}, {name: b, tier: 1}, {name: c, tier: 2}]}"))
	for i, w := range workloads {
		f.App = f.Apply(partOfShop(w, fmt.Sprint("w", i)))
		f.parts = append(f.parts, f.App)
	}
	f.Run(5 * time.Minute)
	return f
}

// counts gives those of every workload, such as "2/-/- 1/-/-".
func (f *shopFleet) counts() string {
	var all []string
	for _, part := range f.parts {
		all = append(all, part.Counts())
	}
	return strings.Join(all, " ")
}

func (f *shopFleet) countsAfter(d time.Duration, want string) {
	f.t.Helper()
	f.Run(d)
	f.want("counts", f.counts(), want)
}

func TestApplicationWaitsForItsSlowestWorkload(t *testing.T) {
	f := startShop(t, []int{roomy, roomy, roomy}, deployment("replicas: 8"), deployment("replicas: 1"))
	f.b.Startup = time.Minute
	f.a.Taint(v1.TaintDrained)
	f.countsAfter(30*time.Second, "8/8/- 1/1/-") // More than maxSurge, because nothing may stop yet.
	f.countsAfter(time.Minute, "0/8/- 0/1/-")
}

func TestApplicationFailsOverWhileTheHostIsDown(t *testing.T) {
	f := startShop(t, []int{roomy, 3, roomy}, deployment("replicas: 2"), deployment("replicas: 2"))
	f.HostDown(10 * time.Minute)
	f.a.Cut(20 * time.Minute)
	f.countsAfter(time.Minute, "2/-/2 2/-/2")
	f.countsAfter(25*time.Minute, "2/-/- 2/-/-")
}

func TestApplicationLeavesAMemberWithoutNodes(t *testing.T) {
	f := startShop(t, []int{roomy, roomy, roomy}, deployment("replicas: 2"), deployment("replicas: 1"))
	f.a.NodesDown(1, time.Hour)
	f.countsAfter(2*time.Minute, "-/2/- -/1/-")
}

func TestApplicationWithDataWaitsForAFence(t *testing.T) {
	f := startShop(t, []int{roomy, roomy, roomy}, deployment("replicas: 2"), statefulSet("replicas: 1"))
	f.a.Taint(v1.TaintDrained)
	f.countsAfter(10*time.Minute, "2/-/- 1/-/-")
	f.a.Cut(time.Hour)
	f.countsAfter(10*time.Minute, "2/-/- 1/-/-")
	f.a.Taint(v1.TaintFenced)
	f.countsAfter(time.Minute, "2/2/- 1/1/-")
}

func TestMovesOfAnApplicationThatAreRefused(t *testing.T) {
	for to, want := range map[string]string{
		"a": "the application runs in a already",
		"b": "b has no room for all its workloads; w0: its nodes are full",
		"c": "the placement prefers a, and would undo the move",
		"d": "d is not a member that the application's placement selects",
	} {
		f := startShop(t, []int{roomy, 1, roomy}, deployment("replicas: 2"), deployment("replicas: 1"))
		f.MoveApplication(v1.MoveRequest{ID: "1", To: to})
		f.countsAfter(time.Minute, "2/-/- 1/-/-")
		if move := f.Application().Status.Move; move.Phase != v1.MoveRefused || !strings.HasPrefix(move.Message, want) {
			t.Errorf("a move to %s is %+v, want it refused with %q", to, move, want)
		}
	}
}

// BenchmarkPlanApplication is the worst case: the placement prefers no member, so each is measured.
func BenchmarkPlanApplication(b *testing.B) {
	members, workloads, sizes := make([]scheduler.Member, 100), make([]v1.Workload, 50), make([]int64, 50)
	for i := range members {
		members[i] = member(fmt.Sprintf("member-%03d", i))
	}
	for i := range workloads {
		workloads[i], sizes[i] = partOfShop(deployment("replicas: 5"), fmt.Sprint("w", i)), int64(1+i%4)
	}
	in, space := inputOf(application("colocate: {}"), members, workloads...), spaceOf(slices.Repeat([]int64{16}, 100), sizes)
	in.Space = func(string) scheduler.Space { return space }
	b.ReportAllocs()
	for b.Loop() {
		scheduler.PlanApplication(in)
	}
}
