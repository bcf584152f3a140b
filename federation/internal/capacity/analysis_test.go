package capacity

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/scheduler"
)

func ago(minutes time.Duration) time.Time { return noon.Add(-minutes * time.Minute) }

func unscheduled(reason string, since time.Time, message string) podChange {
	return func(p *corev1.Pod) {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(since),
		})
	}
}

func waiting(reason, message string) podChange {
	return func(p *corev1.Pod) {
		status := corev1.ContainerStatus{Name: "main", Image: "web:1", RestartCount: 3}
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}
		if reason != "" {
			status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reason, Message: message}
		}
		p.Status.ContainerStatuses = []corev1.ContainerStatus{status}
	}
}

func TestPods(t *testing.T) {
	const unschedulable, gated = corev1.PodReasonUnschedulable, corev1.PodReasonSchedulingGated
	pending := func(name, reason string, since time.Time, changes ...podChange) *corev1.Pod {
		return newPod(web, name, "", "", append(changes, unscheduled(reason, since, "full for "+name))...)
	}
	running := func(name string, changes ...podChange) *corev1.Pod { return newPod(web, name, "up", "", changes...) }
	testedElsewhere := cmpopts.IgnoreFields(scheduler.Pods{}, "Unavailable", "UnavailableMessage", "FirstReadyAt", "LastReadyAt")
	nominated := func(p *corev1.Pod) { p.Status.NominatedNodeName = "up" }
	for _, c := range []struct {
		name   string
		events []metav1.Object
		want   scheduler.Pods
	}{
		{"none", objects(newPod(api, "a", "up", ""), newPod(WorkloadKey{kinds.ReplicaSet, shop, "web"}, "b", "up", "")), scheduler.Pods{}},
		{"counts", objects(running("a", isReady), running("b"), running("c", isReady, terminating), running("d", finished), newPod(web, "e", "", "")),
			scheduler.Pods{Bound: 2, Ready: 1, Terminating: 1}},
		{"a pod that changes hands", objects(running("a"), newPod(api, "a", "up", "")), scheduler.Pods{}},
		{"only Unschedulable counts", objects(pending("a", unschedulable, ago(1)), pending("b", unschedulable, ago(5)), pending("c", gated, ago(9)),
			pending("d", corev1.PodReasonSchedulerError, ago(9)), pending("e", unschedulable, ago(9), terminating)),
			scheduler.Pods{Unschedulable: []time.Time{ago(5), ago(1)}, UnschedulableMessage: "full for b"}},
		{"the clock starts when the gate is lifted", objects(pending("a", gated, ago(9)), pending("a", unschedulable, ago(9)), pending("a", unschedulable, ago(9))),
			scheduler.Pods{Unschedulable: []time.Time{noon}, UnschedulableMessage: "full for a"}},
		{"a nomination gives extra time", objects(pending("a", unschedulable, ago(9)), pending("a", unschedulable, ago(9), nominated)),
			scheduler.Pods{Unschedulable: []time.Time{noon.Add(nominationGrace)}, UnschedulableMessage: "full for a"}},
		{"stranded", objects(newPod(web, "a", "missing", ""), newPod(web, "b", "down", "", isReady), newPod(web, "c", "down", "", terminating)),
			scheduler.Pods{Bound: 2, Ready: 1, Stranded: []scheduler.StrandedPod{{Since: ago(3), Ready: true}, {Since: noon}}}},
		{"a node that fails in a second way keeps its time", objects(newPod(web, "a", "down", ""), newNode("down", "cpu=1", downSince(ago(1)))),
			scheduler.Pods{Bound: 1, Stranded: []scheduler.StrandedPod{{Since: ago(3)}}}},
		{"the first failing pod by name", objects(running("c", waiting("ImagePullBackOff", "x")), running("a", waiting("ContainerCreating", "")),
			running("b", waiting("CreateContainerConfigError", `secret "db" not found`))),
			scheduler.Pods{Bound: 3, Failure: `b: CreateContainerConfigError: secret "db" not found`}},
		{"a pull keeps its first words", objects(running("a", waiting("ErrImagePull", "not found")), running("a", waiting("ImagePullBackOff", "Back-off"))),
			scheduler.Pods{Bound: 1, Failure: "a: ErrImagePull: not found"}},
		{"a crash loop has no timer, and outlasts a restart", objects(running("a", waiting("CrashLoopBackOff", "back-off 40s")), running("a", waiting("", ""))),
			scheduler.Pods{Bound: 1, Failure: "a: CrashLoopBackOff: container main keeps exiting with code 137 (OOMKilled)"}},
		{"a recovery", objects(running("a", waiting("CrashLoopBackOff", "")), running("a", waiting("", ""), isReady)), scheduler.Pods{Bound: 1, Ready: 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			cache := newSyncedCache(Listener{}, newNode("up", ""), newNode("down", "", downSince(ago(3))))
			put(cache, c.events...)
			if diff := cmp.Diff(c.want, cache.Pods(web), testedElsewhere); diff != "" {
				t.Errorf("pods (-want +got):\n%s", diff)
			}
		})
	}
}

func TestStatefulPods(t *testing.T) {
	revision := func(p *corev1.Pod) { p.Labels[appsv1.ControllerRevisionHashLabelKey] = "db-1a" }
	cache := newSyncedCache(Listener{}, newNode("up", ""), newPod(db, "db-10", "up", "", isReady, revision),
		newPod(db, "db-2", "up", "", isReady, terminating), newPod(db, "db-3", "gone", "", isReady), newPod(db, "db-4", "", ""))
	ordinals := []scheduler.OrdinalPod{
		{Ordinal: 2, Terminating: true}, {Ordinal: 3, Stranded: true}, {Ordinal: 4}, {Ordinal: 10, Revision: "db-1a", Ready: true},
	}
	if diff := cmp.Diff(ordinals, cache.Pods(db).Ordinals); diff != "" {
		t.Errorf("ordinals (-want +got):\n%s", diff)
	}
	cache.NodeSink().Unreadable("forbidden")
	if got := cache.Pods(db).Stranded; len(got) > 0 {
		t.Errorf("stranded while nodes are unknown: %v", got)
	}
}

func TestListener(t *testing.T) {
	const grew = "room grew"
	putting := func(object metav1.Object) func(*Cache) { return func(cache *Cache) { put(cache, object) } }
	given := objects(newNode("n0", "cpu=4"), newNode("n1", "cpu=4", cordoned), newResourceQuota("pods=9"),
		newPod(web, "a", "n0", "cpu=1"), newPod(api, "b", "n1", "cpu=1"), newPod(WorkloadKey{}, "bare", "n0", ""))
	heartbeat := func(n *corev1.Node) { n.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(noon) }
	used := newResourceQuota("pods=9")
	used.Status.Used = resources("pods=3")
	for _, c := range []struct {
		name  string
		event func(*Cache)
		want  []string
	}{
		{"a heartbeat", putting(newNode("n0", "cpu=4", heartbeat)), nil},
		{"a pod's address", putting(newPod(web, "a", "n0", "cpu=1", func(p *corev1.Pod) { p.Status.PodIP = "10.0.0.1" })), nil},
		{"a pod that the scheduler has not seen", putting(newPod(web, "c", "", "cpu=1")), nil},
		{"a quota's status", putting(used), nil},
		{"a list without news", func(cache *Cache) { relist(cache, given...) }, nil},
		{"a cordon", putting(newNode("n0", "cpu=4", cordoned)), nil},
		{"a tighter quota", putting(newResourceQuota("pods=8")), nil},
		{"a larger reservation", func(cache *Cache) { cache.Reserve(queryFor(db, "cpu=1"), 3) }, nil},
		{"a reserved pod binds", putting(newPod(db, "db-0", "n0", "cpu=1")), []string{"db"}},
		{"a pod turns Ready", putting(newPod(web, "a", "n0", "cpu=1", isReady)), []string{"web"}},
		{"a node fails", putting(newNode("n0", "cpu=4", downSince(noon))), []string{"web"}},
		{"a node goes", func(cache *Cache) { remove(cache, newNode("n1", "")) }, []string{"api"}},
		{"a pod terminates", putting(newPod(web, "a", "n0", "cpu=1", terminating)), []string{"web", grew}},
		{"a pod without an owner finishes", putting(newPod(WorkloadKey{}, "bare", "n0", "", finished)), []string{grew}},
		{"a list misses a pod", func(cache *Cache) { relist(cache, slices.Delete(slices.Clone(given), 4, 5)...) }, []string{"api", grew}},
		{"an uncordon", putting(newNode("n1", "cpu=4")), []string{grew}},
		{"a larger node", putting(newNode("n0", "cpu=5")), []string{grew}},
		{"a new node", putting(newNode("n2", "cpu=4")), []string{grew}},
		{"a looser quota", putting(newResourceQuota("pods=10")), []string{grew}},
		{"a quota goes", func(cache *Cache) { remove(cache, used) }, []string{grew}},
		{"a smaller reservation", func(cache *Cache) { cache.Reserve(queryFor(db, "cpu=1"), 1) }, []string{grew}},
	} {
		t.Run(c.name, func(t *testing.T) {
			cache := newSyncedCache(Listener{}, given...)
			cache.Reserve(queryFor(db, "cpu=1"), 2)
			var got []string
			cache.listener = Listener{
				PodsChanged: func(owner WorkloadKey) { cache.Pods(owner); got = append(got, owner.Name) }, // It would hang under the lock.
				RoomGrew:    func() { got = append(got, grew) },
			}
			c.event(cache)
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("calls (-want +got):\n%s", diff)
			}
		})
	}
}
