package scheduler_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

const (
	forever = 1000 * time.Hour
	roomy   = 100
)

// withSpec fills a workload in from the YAML fields of a spec, written without the outer braces.
func withSpec[W v1.Workload](w W, fields string) W {
	text, err := yaml.YAMLToJSON([]byte("spec: {" + fields + "}"))
	if err == nil {
		decoder := json.NewDecoder(strings.NewReader(string(text)))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(w)
	}
	if err != nil {
		panic(fmt.Sprintf("%s: %v", fields, err))
	}
	return w
}

func build[W v1.Workload](w W, fields string) W {
	w.SetNamespace("shop")
	w.SetName("web")
	w.SetUID("uid")
	w.SetGeneration(1)
	return withSpec(withSpec(w, "template: {spec: {containers: [{name: app, image: v1}]}}"), fields)
}

func deployment(fields string) *v1.FleetDeployment { return build(&v1.FleetDeployment{}, fields) }

func statefulSet(fields string) *v1.FleetStatefulSet { return build(&v1.FleetStatefulSet{}, fields) }

func nameOf(i int) string { return string(rune('a' + i)) }

// member answers, allows every namespace, and has unknown room.
func member(name string, changes ...func(*scheduler.Member)) scheduler.Member {
	m := scheduler.Member{Cluster: &v1.MemberCluster{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1.MemberClusterSpec{AllowedNamespaces: []string{"*"}},
		Status:     v1.MemberClusterStatus{ClusterID: name},
	}}
	for _, change := range changes {
		change(&m)
	}
	return m
}

// running gives a member a copy whose replicas are all available.
func running(n int32) func(*scheduler.Member) {
	return func(m *scheduler.Member) {
		m.Copy = &scheduler.Copy{HostUID: "uid", HostGeneration: 1, Serial: 1, Revision: "v1", Replicas: n,
			Observed: true, Total: n, Ready: n, Available: n, Updated: n}
		m.Pods = scheduler.Pods{Bound: n, Ready: n}
	}
}

// holding is the most that a member can hold. It comes after running.
func holding(n int32) func(*scheduler.Member) {
	return func(m *scheduler.Member) {
		m.Room = scheduler.Room{Known: true, Held: m.Pods.Bound, Free: max(0, n-m.Pods.Bound), Bound: "no node has room"}
	}
}

func inRegion(region string) func(*scheduler.Member) {
	return func(m *scheduler.Member) { metav1.SetMetaDataLabel(&m.Cluster.ObjectMeta, "region", region) }
}

func plan(w v1.Workload, members ...scheduler.Member) scheduler.Decision {
	return scheduler.Plan(scheduler.Input{Now: simulation.Epoch, Workload: w, Revision: "v1", Members: members})
}

// shares gives the entries of a status as "3/2+1", where b has 3 replicas of which 1 is pending.
func shares(status *v1.WorkloadStatus) string {
	parts := make([]string, len(status.Clusters))
	for i, entry := range status.Clusters {
		parts[i] = strconv.Itoa(int(entry.DesiredReplicas - entry.PendingReplicas))
		if entry.PendingReplicas > 0 {
			parts[i] += "+" + strconv.Itoa(int(entry.PendingReplicas))
		}
	}
	return strings.Join(parts, "/")
}

// said is what a status says of a member, as "Reason: message", or of a condition, as "True Reason: message".
func said(status *v1.WorkloadStatus, of string) string {
	if c := meta.FindStatusCondition(status.Conditions, of); c != nil {
		return fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message)
	}
	for _, entry := range status.Clusters {
		if entry.Name == of {
			return fmt.Sprintf("%s: %s", entry.Reason, entry.Message)
		}
	}
	return ""
}

// fleet replays a sequence against modelled members, which also holds it to every promise.
type fleet struct {
	*simulation.World
	*simulation.App
	t       *testing.T
	members []*simulation.Member
	a, b, c *simulation.Member
}

// newFleet has a member with one node for each count of slots.
func newFleet(t *testing.T, slots ...int) *fleet {
	f := &fleet{World: simulation.New(), t: t}
	for i, n := range slots {
		f.members = append(f.members, f.Join(nameOf(i), n))
	}
	f.a, f.b, f.c = f.members[0], f.members[min(1, len(slots)-1)], f.members[min(2, len(slots)-1)]
	f.Run(time.Second)
	t.Cleanup(func() {
		if f.Broken != nil {
			t.Errorf("%v\n%s", f.Broken, f.Describe())
		}
	})
	return f
}

// start applies a workload, and gives it the time to come up.
func (f *fleet) start(w v1.Workload) *fleet {
	f.App = f.Apply(w)
	f.Run(5 * time.Minute)
	return f
}

// edit sets the given fields of the spec, and leaves the others.
func (f *fleet) edit(fields string) {
	f.Edit(func(w v1.Workload) {
		if strings.Contains(fields, "clusters: [{") {
			w.WorkloadSpec().Placement.Clusters = nil
		}
		withSpec(w, fields)
	})
}

func (f *fleet) want(what, got, want string) {
	f.t.Helper()
	if got != want {
		f.t.Errorf("at %s, %s: got %s, want %s\n%s", f.Now().Sub(simulation.Epoch), what, got, want, f.Describe())
	}
}

func (f *fleet) countsAfter(d time.Duration, want string) {
	f.t.Helper()
	f.Run(d)
	f.want("counts", f.Counts(), want)
}

func (f *fleet) rangesAfter(d time.Duration, want string) {
	f.t.Helper()
	f.Run(d)
	f.want("ranges", f.Ranges(), want)
}

func (f *fleet) revisionsAfter(d time.Duration, want string) {
	f.t.Helper()
	f.Run(d)
	f.want("revisions", f.Revisions(), want)
}

func (f *fleet) says(of string, parts ...string) {
	f.t.Helper()
	wantSaid(f.t, f.Status(), of, parts...)
}

func wantSaid(t *testing.T, status *v1.WorkloadStatus, of string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if got := said(status, of); !strings.Contains(got, part) {
			t.Errorf("the status says of %s %q, which lacks %q", of, got, part)
		}
	}
}

// watch calls look ten times a second.
func (f *fleet) watch(d time.Duration, look func()) {
	const tick = 100 * time.Millisecond
	for range d / tick {
		f.Run(tick)
		look()
	}
}

// extremes returns the fewest available pods, and the most pods, that there are over a time.
func (f *fleet) extremes(d time.Duration) (fewestAvailable, most int) {
	fewestAvailable = f.available()
	f.watch(d, func() { fewestAvailable, most = min(fewestAvailable, f.available()), max(most, len(f.Pods())) })
	return fewestAvailable, most
}

func (f *fleet) available() (n int) {
	for _, pod := range f.Pods() {
		if pod.Available {
			n++
		}
	}
	return n
}

// phases lists the distinct values that see takes over a time.
func (f *fleet) phases(d time.Duration, see func() string) string {
	seen := []string{see()}
	f.watch(d, func() {
		if now := see(); now != seen[len(seen)-1] {
			seen = append(seen, now)
		}
	})
	return strings.Join(seen, " ")
}

// podsIn identifies the pods of a member.
func (f *fleet) podsIn(name string) string {
	var ids []int
	for _, pod := range f.Pods() {
		if pod.Member == name {
			ids = append(ids, pod.ID)
		}
	}
	return fmt.Sprint(ids)
}
