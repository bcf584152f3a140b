package capacity

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/scheduler"
)

type roomCase struct {
	name  string
	given []metav1.Object
	query Query
	want  scheduler.Room
}

func runRoomCases(t *testing.T, cases []roomCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			cache := newSyncedCache(Listener{}, c.given...)
			// The second answer comes from cached filter results, and from usage that the first had to restore.
			for range 2 {
				if diff := cmp.Diff(c.want, cache.Room(c.query)); diff != "" {
					t.Fatalf("room (-want +got):\n%s", diff)
				}
			}
		})
	}
}

func TestRoomOnNodes(t *testing.T) {
	const noSchedule = corev1.TaintEffectNoSchedule
	named := func(p *corev1.Pod) { p.Spec.NodeName = "n0" }
	resized := func(p *corev1.Pod) {
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", Resources: &corev1.ResourceRequirements{Requests: resources("cpu=3")}}}
	}
	runRoomCases(t, []roomCase{
		{"no nodes", nil, queryFor(web, "cpu=1"), known(0, 0, "there are no nodes")},
		{"free CPUs do not add up across nodes", newNodes(10, "cpu=8"), queryFor(web, "cpu=12"), known(0, 0, "no node has 12 cpu free")},
		{"two large nodes", newNodes(2, "cpu=16"), queryFor(web, "cpu=12"), known(0, 2, "limited by the nodes, as each pod needs 12 cpu")},
		{"cordons and taints", newNodes(1, "cpu=4", newNode("a", "cpu=4", cordoned), newNode("b", "cpu=4", cordoned),
			newNode("c", "cpu=4", taintedWith(noSchedule)), newNode("d", "cpu=4", taintedWith(corev1.TaintEffectNoExecute))),
			queryFor(web, "cpu=1"), known(0, 4, "4 of 5 nodes are cordoned or tainted")},
		{"a soft taint", objects(newNode("a", "cpu=1", taintedWith(corev1.TaintEffectPreferNoSchedule))),
			queryFor(web, "cpu=1"), known(0, 1, "limited by the nodes, as each pod needs 1 cpu")},
		{"tolerations reach cordoned nodes, but not those that are down",
			objects(newNode("a", "cpu=1", cordoned, taintedWith(noSchedule)), newNode("b", "cpu=8", downSince(noon))),
			queryFor(web, "cpu=1", tolerant), known(0, 1, "1 of 2 nodes is not Ready")},
		{"own pods are held on any node", newPods(web, 2, 2, "cpu=1", newNode("n0", "cpu=4", cordoned)),
			queryFor(web, "cpu=1"), known(2, 0, "the only node is cordoned or tainted")},
		{"terminating, finished and unbound pods take no room", newNodes(1, "cpu=2",
			newPod(web, "a", "n0", "cpu=1", terminating), newPod(api, "b", "n0", "cpu=1", finished), newPod(web, "c", "", "cpu=1")),
			queryFor(web, "cpu=1"), known(0, 2, "limited by the nodes, as each pod needs 1 cpu")},
		{"a pod that has not shrunk yet", newNodes(1, "cpu=4", newPod(api, "a", "n0", "cpu=1", resized)),
			queryFor(web, "cpu=2"), known(0, 0, "no node has 2 cpu free")},
		{"each node lacks something else", objects(newNode("a", "cpu=1 memory=8Gi"), newNode("b", "cpu=8 memory=1Gi")),
			queryFor(web, "cpu=2 memory=2Gi"), known(0, 0, "no node has 2 cpu and 2Gi of memory free")},
		{"pod slots", newPods(api, 3, 1, "", newNode("n0", "pods=3")), queryFor(web, ""), known(0, 0, "no node has a pod slot free")},
		{"an overfull node takes nothing from the others", newNodes(2, "cpu=1", newPod(api, "a", "n0", "cpu=9")),
			queryFor(web, "cpu=1"), known(0, 1, "limited by the nodes, as each pod needs 1 cpu")},
		{"a request past all measure", newNodes(1, "cpu=4"), queryFor(web, "cpu=1e30"), known(0, 0, "no node has 4611686018427387903m cpu free")},
		{"a limit stands in for a request", newNodes(1, "cpu=4", newNode("a", "example.com/gpu=3")),
			queryFor(web, "", limitedTo("example.com/gpu=2")), known(0, 1, "limited by the nodes, as each pod needs 2 example.com/gpu")},
		{"init containers run beside earlier sidecars", newNodes(1, "cpu=12"),
			queryFor(web, "cpu=1", withInit("proxy", "cpu=1", true), withInit("setup", "cpu=3", false)), known(0, 3, "limited by the nodes, as each pod needs 4 cpu")},
		{"pod-level requests", newNodes(1, "cpu=7"), queryFor(web, "cpu=1", podLevel("cpu=3", "")), known(0, 2, "limited by the nodes, as each pod needs 3 cpu")},
		{"a pod-level limit stands in only where no container asks", newNodes(1, "cpu=7 memory=8Gi"),
			queryFor(web, "cpu=1", podLevel("", "cpu=7 memory=2Gi")), known(0, 4, "limited by the nodes, as each pod needs 2Gi of memory")},
		{"a selector", newNodes(1, "cpu=8", newNode("a", "cpu=1", inZone("a"))),
			queryFor(web, "cpu=1", selecting("a")), known(0, 1, "limited by the matching nodes, as each pod needs 1 cpu")},
		{"affinity that nothing meets", newNodes(2, "cpu=8"), queryFor(web, "cpu=1", requiring(labelTerm("zone", corev1.NodeSelectorOpExists), nameTerm("x"))),
			known(0, 0, "no node matches the node selector and affinity")},
		{"an empty label is not a missing one", newNodes(1, "cpu=8", newNode("a", "cpu=1", inZone("")), newNode("b", "cpu=2", inZone("b"))),
			queryFor(web, "cpu=1", requiring(labelTerm("zone", corev1.NodeSelectorOpExists))), known(0, 3, "limited by the matching nodes, as each pod needs 1 cpu")},
		{"a named node, whose cordon does not count", objects(newNode("n0", "cpu=2", cordoned), newNode("n1", "cpu=8")),
			queryFor(web, "cpu=1", named), known(0, 2, "limited by the matching nodes, as each pod needs 1 cpu")},
		{"one per node", newNodes(2, "cpu=64"), queryFor(web, "cpu=1", apartBy(corev1.LabelHostname)), known(0, 2, "one per node, on 2 nodes")},
		{"one per node, and one is there", newNodes(2, "cpu=64", newPod(web, "a", "n0", "cpu=1")),
			queryFor(web, "cpu=1", apartBy(corev1.LabelHostname)), known(1, 1, "one per node, on 2 nodes")},
		{"one per node, and one is full", newNodes(2, "cpu=1", newPod(web, "a", "n0", "cpu=1"), newPod(api, "b", "n1", "cpu=1")),
			queryFor(web, "cpu=1", apartBy(corev1.LabelHostname)), known(1, 0, "no node that anti-affinity allows has 1 cpu free")},
		{"anti-affinity towards another namespace", newNodes(1, "cpu=3"),
			queryFor(web, "cpu=1", apartBy(corev1.LabelHostname, "other")), known(0, 3, "limited by the nodes, as each pod needs 1 cpu")},
		{"one per zone", objects(newNode("a1", "cpu=8", inZone("a")), newNode("a2", "cpu=8", inZone("a")), newNode("b1", "cpu=8", inZone("b")),
			newNode("b2", "cpu=8", inZone("b")), newPod(web, "a", "a2", "cpu=1")), queryFor(web, "cpu=1", apartBy("zone")), known(1, 1, "one per value of zone")},
		{"a host port", newNodes(2, "", newPod(api, "a", "n0", "", listening(corev1.ContainerPort{HostPort: 80, Protocol: corev1.ProtocolUDP}))),
			queryFor(web, "", port80), known(0, 2, "one per node for host port 80/TCP, on 2 nodes")},
		{"the host's network makes every port a host port", newNodes(1, "", newPod(api, "a", "n0", "", port80)),
			queryFor(web, "", listening(corev1.ContainerPort{ContainerPort: 80}), func(p *corev1.Pod) { p.Spec.HostNetwork = true }),
			known(0, 0, "no node has host port 80/TCP free")},
		{"a runtime class", newNodes(1, "cpu=8", newSandboxedRuntime(), newNode("a", "cpu=3", inZone("a"), taintedWith(noSchedule))),
			queryFor(web, "cpu=1", runtimeOf("sandboxed")), known(0, 2, "limited by the matching nodes, as each pod needs 1500m cpu")},
		{"a runtime class at odds with the selector", objects(newSandboxedRuntime()), queryFor(web, "", runtimeOf("sandboxed"), selecting("b")),
			known(0, 0, "runtime class sandboxed needs nodes with zone=a, which the node selector contradicts")},
		{"a missing runtime class", newNodes(1, ""), queryFor(web, "", runtimeOf("kata")), known(0, 0, "runtime class kata does not exist")},
	})
}

func TestRoomUnderNewTemplate(t *testing.T) {
	runRoomCases(t, []roomCase{
		{"the requests triple", newPods(web, 10, 1, "cpu=1", newNode("n0", "cpu=10")),
			queryFor(web, "cpu=3").refitted(), known(0, 3, "limited by the nodes, as each pod needs 3 cpu")},
		{"the requests triple in a quota", newPods(web, 10, 1, "cpu=1", newNode("n0", "cpu=64"), newResourceQuota("cpu=10")),
			queryFor(web, "cpu=3").refitted(), known(0, 3, "quota compute has 10 of cpu left")},
		{"the requests triple under autoscaling limits", newPods(web, 10, 1, "cpu=1"),
			queryFor(web, "cpu=3").refitted().growingTo("cpu=10"), known(0, 3, "the node autoscaling limits have 10 of cpu left")},
		{"the requests shrink", newPods(web, 3, 1, "cpu=3", newNode("n0", "cpu=9", cordoned)),
			queryFor(web, "cpu=1").refitted(), known(3, 0, "the only node is cordoned or tainted")},
		{"the selector narrows", newPods(web, 4, 2, "cpu=1", newNode("n0", "cpu=3", inZone("a")), newNode("n1", "cpu=3")),
			queryFor(web, "cpu=1", selecting("a")).refitted(), known(2, 1, "limited by the matching nodes, as each pod needs 1 cpu")},
	})
}

func TestRoomByPreemption(t *testing.T) {
	const full = "no node has 1 cpu free"
	member := func(more ...metav1.Object) []metav1.Object {
		return newNodes(1, "cpu=7", append(more, newPod(api, "low", "n0", "cpu=1", priority(-1)), newPod(api, "lower", "n0", "cpu=2", priority(-9)),
			newPod(standby, "hold", "n0", "cpu=3", isPlaceholder), newPod(api, "plain", "n0", "cpu=1"))...)
	}
	runRoomCases(t, []roomCase{
		{"negative priorities give way, but not another's placeholders", member(), queryFor(web, "cpu=1"), known(0, 3, "limited by the nodes, as each pod needs 1 cpu")},
		{"its own placeholders give way", member(), queryFor(web, "cpu=1").withStandby(), known(0, 6, "limited by the nodes, as each pod needs 1 cpu")},
		{"and free their quota, unlike other victims", member(newResourceQuota("pods=7")),
			queryFor(web, "cpu=1").withStandby(), known(0, 4, "quota compute has 4 pods left")},
		{"priority 0 never gives way", member(newClass("high", 100, false, "")), queryFor(web, "cpu=1", ofClass("high")), known(0, 3, "limited by the nodes, as each pod needs 1 cpu")},
		{"nor does an equal", member(newClass("low", -1, false, "")), queryFor(web, "cpu=1", ofClass("low")), known(0, 2, "limited by the nodes, as each pod needs 1 cpu")},
		{"the default class never preempts", member(newClass("meek", 5, true, corev1.PreemptNever)), queryFor(web, "cpu=1"), known(0, 0, full)},
		{"a missing class", member(), queryFor(web, "cpu=1", ofClass("high")), known(0, 0, "priority class high does not exist")},
	})
}

func TestRoomInNamespace(t *testing.T) {
	const nodeBound = "limited by the nodes, as each pod needs 1 cpu"
	member := func(more ...metav1.Object) []metav1.Object {
		return newNodes(1, "cpu=20 memory=64Gi example.com/gpu=8", more...)
	}
	one := queryFor(web, "cpu=1")
	runRoomCases(t, []roomCase{
		{"requests", member(newResourceQuota("requests.cpu=3"), newPod(web, "a", "n0", "cpu=500m"), newPod(api, "b", "", "cpu=1")),
			queryFor(web, "cpu=500m"), known(1, 3, "quota compute has 1500m of requests.cpu left")},
		{"own unbound pods and terminating ones are free", member(newResourceQuota("count/pods=2"), newPod(web, "a", "", ""), newPod(api, "b", "n0", "", terminating)),
			one, known(0, 2, "quota compute has 2 pods left")},
		{"limits", member(newResourceQuota("limits.memory=5Gi")), queryFor(web, "", limitedTo("memory=2Gi")), known(0, 2, "quota compute has 5Gi of limits.memory left")},
		{"an extended resource", member(newResourceQuota("requests.example.com/gpu=0")),
			queryFor(web, "", limitedTo("example.com/gpu=1")), known(0, 0, "quota compute has no requests.example.com/gpu left")},
		{"caps on other things", member(newResourceQuota("requests.example.com/gpu=0 requests.storage=0 count/secrets=0")), one, known(0, 20, nodeBound)},
		{"another namespace's pods", member(newResourceQuota("pods=1"), newPod(WorkloadKey{kinds.ReplicaSet, "other", "x"}, "a", "n0", "")),
			one, known(0, 1, "quota compute has 1 pod left")},
		{"a compulsory request", member(newResourceQuota("requests.memory=1Gi")), one, known(0, 0, "quota compute needs container main to set requests.memory")},
		{"out of scope", member(newResourceQuota("pods=0", corev1.ResourceQuotaScopeBestEffort)), one, known(0, 20, nodeBound)},
		{"only pods in scope count", member(newResourceQuota("pods=2", corev1.ResourceQuotaScopeNotBestEffort), newPod(api, "a", "n0", "")),
			one, known(0, 2, "quota compute has 2 pods left")},
		{"the default class is in scope", member(newClassQuota("pods=2", corev1.ScopeSelectorOpIn, "usual"), newClass("usual", 1, true, "")),
			one, known(0, 2, "quota compute has 2 pods left")},
		{"default requests", member(newLimitRange(corev1.LimitRangeItem{DefaultRequest: resources("cpu=1"), Default: resources("cpu=4")})),
			queryFor(web, ""), known(0, 20, nodeBound)},
		{"a template's limit comes before a default request", member(newLimitRange(corev1.LimitRangeItem{DefaultRequest: resources("cpu=5")})),
			queryFor(web, "", limitedTo("cpu=1")), known(0, 20, nodeBound)},
		{"default limits meet the quota", member(newLimitRange(corev1.LimitRangeItem{Default: resources("cpu=4")}), newResourceQuota("limits.cpu=9")),
			one, known(0, 2, "quota compute has 9 of limits.cpu left")},
		{"a default limit below the request", member(newLimitRange(corev1.LimitRangeItem{Default: resources("cpu=500m")})),
			one, known(0, 0, "limit range sizes gives container main a cpu limit of 500m, below its request")},
		{"a minimum", member(newLimitRange(corev1.LimitRangeItem{Min: resources("cpu=2")})),
			one, known(0, 0, "limit range sizes needs a cpu request of at least 2 per container")},
		{"a maximum", member(newLimitRange(corev1.LimitRangeItem{Type: corev1.LimitTypePod, Max: resources("cpu=2")})),
			queryFor(web, "cpu=1", limitedTo("cpu=3")), known(0, 0, "limit range sizes needs a cpu limit of at most 2 per pod")},
		{"a ratio", member(newLimitRange(corev1.LimitRangeItem{MaxLimitRequestRatio: resources("cpu=2.5")})),
			queryFor(web, "cpu=1", limitedTo("cpu=3")), known(0, 0, "limit range sizes needs a cpu limit of at most 2.5 times the request per container")},
	})
}

func TestRoomWithNodeAutoscaling(t *testing.T) {
	gpu := queryFor(web, "cpu=1", limitedTo("example.com/gpu=1"))
	runRoomCases(t, []roomCase{
		{"no node and no limit", nil, queryFor(web, "cpu=1 memory=1Gi").growingTo(""), known(0, unbounded, "")},
		{"no node, and a limit on GPUs", nil, gpu.growingTo("example.com/gpu=8"), known(0, 8, "the node autoscaling limits have 8 of example.com/gpu left")},
		{"GPUs without a limit", newNodes(2, "example.com/gpu=1", newPod(api, "a", "n0", "example.com/gpu=1")), gpu.growingTo("cpu=100"),
			known(0, 1, "the nodes have 1 of example.com/gpu left, and nodeAutoscaling.limits does not list it")},
		{"limits less requests", newNodes(1, "cpu=4", newPod(web, "a", "n0", "cpu=1"), newPod(web, "b", "", "cpu=1"),
			newPod(api, "c", "n0", "cpu=2"), newPod(api, "d", "n0", "cpu=1", priority(-1))),
			queryFor(web, "cpu=1").growingTo("cpu=10"), known(1, 7, "the node autoscaling limits have 7 of cpu left")},
		{"still within quota", objects(newResourceQuota("pods=3")), queryFor(web, "cpu=1").growingTo(""), known(0, 3, "quota compute has 3 pods left")},
	})
}

func TestUnknownRoom(t *testing.T) {
	plain := queryFor(web, "cpu=1")
	for _, c := range []struct {
		sink  func(*Cache) func(string)
		query Query
		want  string
	}{
		{func(cache *Cache) func(string) { return cache.PodSink().Unreadable }, plain, "pods"},
		{func(cache *Cache) func(string) { return cache.NodeSink().Unreadable }, plain, "nodes"},
		{func(cache *Cache) func(string) { return cache.QuotaSink().Unreadable }, plain, "resource quotas"},
		{func(cache *Cache) func(string) { return cache.LimitRangeSink().Unreadable }, plain, "limit ranges"},
		{func(cache *Cache) func(string) { return cache.PriorityClassSink().Unreadable }, queryFor(web, "", ofClass("high")), "priority classes"},
		{func(cache *Cache) func(string) { return cache.RuntimeClassSink().Unreadable }, queryFor(web, "", runtimeOf("kata")), "runtime classes"},
	} {
		t.Run(c.want, func(t *testing.T) {
			cache := newSyncedCache(Listener{})
			c.sink(cache)("forbidden")
			if diff := cmp.Diff(scheduler.Room{Bound: c.want + " cannot be read: forbidden"}, cache.Room(c.query)); diff != "" {
				t.Errorf("room (-want +got):\n%s", diff)
			}
			if got, want := cache.Room(plain).Known, c.query != plain; got != want || (cache.Totals().Unknown == "") != want {
				t.Errorf("for plain requirements known is %v and the totals say %q, want known to be %v", got, cache.Totals().Unknown, want)
			}
			if relist(cache); !cache.Room(c.query).Known {
				t.Error("still unknown after a list")
			}
		})
	}

	cache := NewCache(Listener{})
	abandoned := cache.PodSink().Relist()
	cache.PodSink().Relist()
	abandoned()
	if got, want := cache.Room(plain), (scheduler.Room{Bound: "pods have not been read yet"}); got != want {
		t.Errorf("before the first full list: got %+v, want %+v", got, want)
	}
}

func TestHasUsableNode(t *testing.T) {
	for name, c := range map[string]struct {
		given []metav1.Object
		want  bool
	}{
		"no node":          {},
		"one is not Ready": {given: objects(newNode("a", "cpu=1", downSince(noon)))},
		"one is full":      {objects(newNode("a", "cpu=1"), newPod(api, "a", "a", "cpu=1")), true},
	} {
		if got := newSyncedCache(Listener{}, c.given...).HasUsableNode(queryFor(web, "cpu=1")); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestTotals(t *testing.T) {
	cache := newSyncedCache(Listener{}, newNode("a", "cpu=4 memory=8Gi"), newNode("b", "cpu=2", downSince(noon)),
		newPod(web, "a", "a", "cpu=500m memory=1Gi"), newPod(web, "b", "a", "cpu=1", terminating), newPod(web, "c", "", "cpu=1"))
	cache.Reserve(queryFor(api, "cpu=1"), 2)
	want := Totals{Nodes: 2, ReadyNodes: 1, Allocatable: resources("cpu=6 memory=8Gi pods=220"), Requested: resources("cpu=500m memory=1Gi pods=1")}
	if diff := cmp.Diff(want, cache.Totals(), cmp.Transformer("text", func(q quantity) string { return q.String() })); diff != "" {
		t.Errorf("totals (-want +got):\n%s", diff)
	}
}

func TestPriority(t *testing.T) {
	cache := newSyncedCache(Listener{}, newClass("a", 7, true, ""), newClass("b", 3, true, ""), newClass("high", 100, false, ""))
	for class, want := range map[string]int32{"": 3, "high": 100, "missing": 0} {
		if got := cache.Priority(queryFor(web, "", ofClass(class)).Requirements); got != want {
			t.Errorf("class %q: got %d, want %d", class, got, want)
		}
	}
}

func TestRequirementsLeaveTheTemplateAlone(t *testing.T) {
	p := newPod(web, "", "", "", limitedTo("cpu=1"), podLevel("", "cpu=2"), listening(corev1.ContainerPort{ContainerPort: 80}))
	p.Spec.HostNetwork = true
	want := p.DeepCopy()
	requirements := requirementsOf(p)
	if diff := cmp.Diff(want, p); diff != "" {
		t.Errorf("template (-before +after):\n%s", diff)
	}
	before := requirements.spec.DeepCopy()
	newSyncedCache(Listener{}, newLimitRange(corev1.LimitRangeItem{Default: resources("memory=1Gi")})).Room(Query{WorkloadKey: web, Requirements: requirements})
	if diff := cmp.Diff(before, &requirements.spec); diff != "" {
		t.Errorf("one member changed the requirements that all share (-before +after):\n%s", diff)
	}
}
