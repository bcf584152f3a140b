package capacity

import (
	"fmt"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/kinds"
)

// newBusyLedger has nodes in three zones, of which every tenth is tainted, and owners of ten pods each.
func newBusyLedger(nodes, pods int) *Cache {
	cache := newSyncedCache(Listener{}, newResourceQuota("requests.cpu=10M"))
	for i := range nodes {
		n := newNode(fmt.Sprint("n", i), "cpu=64 memory=256Gi ephemeral-storage=1Ti", inZone(fmt.Sprint("z", i%3)))
		for label := range 8 {
			n.Labels[fmt.Sprint("example.com/label-", label)] = fmt.Sprint("value-", i%7)
		}
		if i%10 == 0 {
			taintedWith(corev1.TaintEffectNoSchedule)(n)
		}
		put(cache, n)
	}
	for i := range pods {
		owner := WorkloadKey{kinds.Deployment, fmt.Sprint("team-", i/10%50), fmt.Sprint("some-service-", i/10)}
		put(cache, newPod(owner, fmt.Sprint("pod-", i), fmt.Sprint("n", i%nodes), fmt.Sprintf("cpu=%dm memory=1Gi", 100+i/10%7*50), isReady))
	}
	return cache
}

func BenchmarkRoom(b *testing.B) {
	zones := requiring(labelTerm("zone", corev1.NodeSelectorOpIn, "z0", "z1"))
	picky := func(p *corev1.Pod) {
		zones(p)
		p.Spec.Tolerations = []corev1.Toleration{{Key: "other", Operator: corev1.TolerationOpExists}}
	}
	for _, nodes := range []int{500, 5000} {
		cache := newBusyLedger(nodes, 10*nodes)
		for _, c := range []struct {
			name  string
			query Query
			first bool
		}{
			{name: "plain", query: queryFor(web, "cpu=1 memory=1Gi")},
			{name: "affinity", query: queryFor(web, "cpu=1 memory=1Gi", picky)},
			{name: "affinity-first-time", query: queryFor(web, "cpu=1 memory=1Gi", picky), first: true},
			{name: "one-per-node", query: queryFor(web, "cpu=1 memory=1Gi", picky, apartBy(corev1.LabelHostname))},
		} {
			b.Run(fmt.Sprintf("%s/nodes=%d", c.name, nodes), func(b *testing.B) {
				for b.Loop() {
					if c.first {
						clear(cache.filterResults)
					}
					if room := cache.Room(c.query); int(room.Free) < nodes/2 {
						b.Fatal(room)
					}
				}
			})
		}
	}
}

// The cost of a plan must not grow with the number of reservations, most of which find no pod slot.
func BenchmarkBurst(b *testing.B) {
	for _, workloads := range []int{1000, 10000} {
		queries := make([]Query, workloads)
		for i := range queries {
			queries[i] = queryFor(WorkloadKey{kinds.Deployment, shop, fmt.Sprint("w", i)}, "cpu=100m")
		}
		b.Run(fmt.Sprint("owners=", workloads), func(b *testing.B) {
			for b.Loop() {
				cache := newBusyLedger(20, 0)
				for _, q := range queries {
					cache.Room(q)
					cache.Reserve(q, 1)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*workloads), "ns/owner")
		})
	}
}

func BenchmarkReserveUnchanged(b *testing.B) {
	cache, q := newBusyLedger(5000, 0), queryFor(web, "cpu=1")
	for b.Loop() {
		cache.Reserve(q, 100)
	}
}

func BenchmarkPodEvent(b *testing.B) {
	sink := newBusyLedger(100, 1000).PodSink()
	p := newPod(web, "a", "n1", "cpu=1 memory=1Gi", isReady, waiting("", ""))
	for b.Loop() {
		sink.Put(p)
	}
}

func BenchmarkClone(b *testing.B) {
	cache := newBusyLedger(5000, 150_000)
	for b.Loop() {
		cache.Clone()
	}
}

// The figure includes each pod's share of its owner and its node.
func BenchmarkMemory(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, pods := range []int{10_000, 30_000} {
		b.Run(fmt.Sprint("pods=", pods), func(b *testing.B) {
			for b.Loop() {
				before := heap()
				cache := newBusyLedger(pods/100, pods)
				b.ReportMetric((heap()-before)/float64(pods), "B/pod")
				runtime.KeepAlive(cache)
			}
		})
	}
}
