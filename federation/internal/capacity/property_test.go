package capacity

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/scheduler"
)

// checkSeeded fixes the seed, unless -rapid.seed gives another.
func checkSeeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

func pick[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "") }

func some[T any](t *rapid.T, values ...T) []T {
	return rapid.SliceOfN(rapid.SampledFrom(values), 0, 2).Draw(t, "")
}

var (
	someOwners = []WorkloadKey{web, api, db, standby}
	port80     = listening(corev1.ContainerPort{HostPort: 80})
)

func drawObject(t *rapid.T) metav1.Object {
	switch node := pick(t, "n0", "n1", "n2", "n3"); pick(t, "pod", "node", "pod", "pod", "rule") {
	case "node":
		return newNode(node, pick(t, "cpu=4", "cpu=8 pods=3", "cpu=2 example.com/gpu=2"),
			some(t, inZone("a"), inZone("b"), cordoned, taintedWith(corev1.TaintEffectNoSchedule), downSince(noon))...)
	case "rule":
		return pick[metav1.Object](t, newResourceQuota("pods=4"), newResourceQuota("cpu=6", corev1.ResourceQuotaScopeNotBestEffort),
			newLimitRange(corev1.LimitRangeItem{DefaultRequest: resources("cpu=2")}), newClass("usual", -3, true, ""), newSandboxedRuntime())
	default:
		return newPod(pick(t, append(someOwners, WorkloadKey{})...), fmt.Sprint("db-", rapid.IntRange(0, 7).Draw(t, "")), pick(t, node, node, ""),
			pick(t, "cpu=1", "cpu=2", "", "example.com/gpu=1"), some(t, isReady, terminating, finished, isPlaceholder, priority(-5), port80,
				unscheduled(corev1.PodReasonUnschedulable, ago(1), "full"), waiting("InvalidImageName", "bad"))...)
	}
}

func drawQuery(t *rapid.T) Query {
	q := queryFor(pick(t, someOwners...), pick(t, "cpu=1", "cpu=2", "", "example.com/gpu=1"),
		some(t, selecting("a"), tolerant, port80, apartBy(corev1.LabelHostname), apartBy("zone"), runtimeOf("sandboxed"))...)
	return pick(t, q, q.refitted(), q.withStandby(), q.growingTo("cpu=9"))
}

// answers holds all that a cache tells. It leaves out Bound, whose choice among equal causes depends on the nodes' order.
type answers struct {
	Rooms  []scheduler.Room
	Pods   map[WorkloadKey]scheduler.Pods
	Totals Totals
}

func answersOf(cache *Cache, queries []Query) answers {
	a := answers{Pods: podsOfAll(cache), Totals: cache.Totals()}
	for _, q := range queries {
		room := cache.Room(q)
		room.Bound = ""
		a.Rooms = append(a.Rooms, room)
	}
	return a
}

func podsOfAll(cache *Cache) map[WorkloadKey]scheduler.Pods {
	all := map[WorkloadKey]scheduler.Pods{}
	for _, owner := range someOwners {
		all[owner] = cache.Pods(owner)
	}
	return all
}

// onlyHistoryTells whether a pod without times in its status has been Ready.
var onlyHistoryTells = cmpopts.IgnoreFields(scheduler.UnavailablePod{}, "WasReady")

func TestCacheEqualsOneBuiltAfresh(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		// heard is what a caller knows who asks only when told to.
		var cache *Cache
		heard := podsOfAll(NewCache(Listener{}))
		cache = newSyncedCache(Listener{PodsChanged: func(owner WorkloadKey) { heard[owner] = cache.Pods(owner) }})
		queries := []Query{drawQuery(t), drawQuery(t), drawQuery(t), queryFor(web, "cpu=1")}
		world := map[string]metav1.Object{}
		all := func() (all []metav1.Object) {
			for _, key := range slices.Sorted(maps.Keys(world)) {
				all = append(all, world[key])
			}
			return all
		}
		for range rapid.IntRange(1, 80).Draw(t, "steps") {
			switch object := drawObject(t); pick(t, "put", "put", "put", "reserve", "remove", "miss") {
			case "put":
				world[object.GetName()] = object
				put(cache, object)
			case "remove":
				delete(world, object.GetName())
				remove(cache, object)
			case "miss":
				delete(world, object.GetName())
				relist(cache, all()...)
			case "reserve":
				cache.Reserve(drawQuery(t), rapid.Int32Range(0, 6).Draw(t, "replicas"))
			}
			cache.Room(pick(t, queries...))
			if now := podsOfAll(cache); !cmp.Equal(now, heard) {
				t.Fatalf("pods changed unannounced (-now +heard):\n%s", cmp.Diff(now, heard))
			}
		}

		clone := cache.Clone()
		if diff := cmp.Diff(answersOf(cache, queries), answersOf(clone, queries)); diff != "" {
			t.Fatalf("answers (-cache +clone):\n%s", diff)
		}
		want := answersOf(newSyncedCache(Listener{}, all()...), queries)
		for _, cache := range []*Cache{clone, cache} {
			for _, owner := range someOwners {
				cache.Reserve(Query{WorkloadKey: owner}, 0)
			}
			if diff := cmp.Diff(want, answersOf(cache, queries), onlyHistoryTells); diff != "" {
				t.Fatalf("answers (-afresh +updated):\n%s", diff)
			}
			relist(cache)
			if left := []int{len(cache.workloads), len(cache.podIndex), len(cache.nodeIDs), len(cache.quotaUsage), len(cache.queues.byKey)}; slices.Max(left) > 0 {
				t.Fatalf("owners, pods, nodes, charges and queues left in an empty cache: %v", left)
			}
		}
	})
}

// Workloads take all the room that they are offered, while their pods bind to any node that has room.
func TestRoomIsNeverSpentTwice(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		cache := newSyncedCache(Listener{})
		var slots []string
		for i, cpus := range rapid.SliceOfN(rapid.IntRange(2, 9), 1, 8).Draw(t, "nodes") {
			put(cache, newNode(fmt.Sprint("n", i), fmt.Sprint("cpu=", cpus)))
			slots = append(slots, slices.Repeat([]string{fmt.Sprint("n", i)}, cpus/2)...)
		}
		slots = rapid.Permutation(slots).Draw(t, "slots")
		quota := pick[int32](t, 1000, 3, 10)
		put(cache, newResourceQuota(fmt.Sprint("pods=", quota)))
		left := min(int32(len(slots)), quota)

		var uncreated, unbound []*corev1.Pod
		take := func(pods *[]*corev1.Pod) *corev1.Pod {
			i := rapid.IntRange(0, len(*pods)-1).Draw(t, "pod")
			p := (*pods)[i]
			*pods = slices.Delete(*pods, i, i+1)
			return p
		}
		for step := range 80 {
			q := queryFor(WorkloadKey{kinds.Deployment, shop, fmt.Sprint("w", step)}, "cpu=2")
			if free := cache.Room(q).Free; free != left {
				t.Fatalf("step %d: %d are offered, but %d are not spoken for", step, free, left)
			}
			switch action := pick(t, "plan", "create", "bind"); {
			case action == "plan":
				replicas := rapid.Int32Range(0, min(left, 6)).Draw(t, "replicas")
				cache.Reserve(q, replicas)
				left -= replicas
				for i := range replicas {
					uncreated = append(uncreated, newPod(q.WorkloadKey, fmt.Sprint(q.WorkloadKey.Name, "-", i), "", "cpu=2"))
				}
			case action == "create" && len(uncreated) > 0:
				unbound = append(unbound, take(&uncreated))
				put(cache, unbound[len(unbound)-1])
			case action == "bind" && len(unbound) > 0:
				p := take(&unbound)
				p.Spec.NodeName, slots = slots[0], slots[1:]
				put(cache, p)
			}
		}
	})
}
