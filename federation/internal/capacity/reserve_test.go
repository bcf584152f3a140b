package capacity

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
)

func TestReservations(t *testing.T) {
	one, other := queryFor(web, "cpu=1"), queryFor(api, "cpu=1")
	third := queryFor(db, "cpu=1")
	for _, c := range []struct {
		name  string
		given []metav1.Object
		steps func(cache *Cache, free func(Query, int32))
	}{
		{"keep room from others, not from the owner", newNodes(2, "cpu=4"), func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(one, 5)
			free(other, 3)
			free(one, 8)
			cache.Reserve(one, 2)
			free(other, 6)
			cache.Reserve(Query{WorkloadKey: web}, 0)
			free(other, 8)
		}},
		{"count once as pods are created, bound and replaced", newNodes(1, "cpu=64", newResourceQuota("pods=5")), func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(one, 2)
			for _, p := range []*corev1.Pod{
				newPod(web, "a", "", "cpu=1"), newPod(web, "a", "n0", "cpu=1"), newPod(web, "a", "n0", "cpu=1", terminating), newPod(web, "b", "", "cpu=1"),
			} {
				put(cache, p)
				free(other, 3)
			}
		}},
		{"spread as the scheduler will", newNodes(4, "cpu=4"), func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(one, 3)
			free(queryFor(api, "cpu=4"), 1)
		}},
		{"give way to a pod that binds to their node", newNodes(3, "cpu=1"), func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(one, 1)
			cache.Reserve(other, 1)
			put(cache, newPod(web, "a", "n1", "cpu=1"))
			free(third, 1)
			put(cache, newPod(WorkloadKey{}, "stranger", "n0", "cpu=1"))
			free(third, 0)
			free(other, 1)
		}},
		{"give way to a pod that takes their port", newNodes(2, "cpu=8"), func(cache *Cache, free func(Query, int32)) {
			port := listening(corev1.ContainerPort{HostPort: 80})
			cache.Reserve(queryFor(web, "", port), 1)
			free(queryFor(api, "", port), 1)
			put(cache, newPod(WorkloadKey{}, "stranger", "n0", "", port))
			free(queryFor(api, "", port), 0)
		}},
		{"leave a node that fails", newNodes(3, "cpu=1"), func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(one, 1)
			put(cache, newNode("n0", "cpu=1", cordoned))
			free(other, 1)
			remove(cache, newNode("n1", ""))
			free(other, 0)
		}},
		{"that did not fit take room as it appears", newNodes(1, "cpu=1"), func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(one, 3)
			cache.Reserve(other, 1)
			put(cache, newNode("n1", "cpu=4"))
			free(third, 1)
		}},
		{"hold no node for pods that a quota will refuse", newNodes(1, "cpu=10", newResourceQuota("pods=2")), func(cache *Cache, free func(Query, int32)) {
			elsewhere := queryFor(WorkloadKey{kinds.ReplicaSet, "other", "x"}, "cpu=1")
			cache.Reserve(one, 9)
			free(elsewhere, 8)
			put(cache, newResourceQuota("pods=6"))
			cache.Reserve(one, 9)
			free(elsewhere, 4)
		}},
		{"follow new requirements", newNodes(1, "cpu=10"), func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(one, 2)
			cache.Reserve(queryFor(web, "cpu=3"), 2)
			free(other, 4)
		}},
		{"cover a new template's pods until they bind", newPods(web, 2, 1, "cpu=1", newNode("n0", "cpu=10")), func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(queryFor(web, "cpu=3").refitted(), 2)
			free(other, 2)
			put(cache, newPod(web, "new", "n0", "cpu=3"))
			remove(cache, newPod(web, "web-0", "", ""))
			free(other, 3)
		}},
		{"of placeholders are free for their workload alone", newNodes(1, "cpu=4"), func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(queryFor(standby, "cpu=1", isPlaceholder), 3)
			free(other, 1)
			free(one.withStandby(), 4)
		}},
		{"count against autoscaling limits", nil, func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(one.growingTo("cpu=10"), 6)
			free(other.growingTo("cpu=10"), 4)
			put(cache, newPod(web, "a", "", "cpu=1"), newPod(web, "b", "new", "cpu=1"))
			free(other.growingTo("cpu=10"), 4)
			free(one.growingTo("cpu=10"), 9)
		}},
		{"past autoscaling limits hold only what fits", nil, func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(queryFor(web, "cpu=4").growingTo("cpu=10"), 100)
			free(other.growingTo("cpu=10"), 2)
			cache.Reserve(queryFor(web, "cpu=4").growingTo("cpu=13"), 100)
			free(other.growingTo("cpu=13"), 1)
		}},
		{"in a clone stay there", newNodes(2, "cpu=4"), func(cache *Cache, free func(Query, int32)) {
			cache.Reserve(one, 3)
			clone := cache.Clone()
			clone.Reserve(one, 1)
			clone.Reserve(third, 7)
			free(other, 5)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			cache := newSyncedCache(Listener{}, c.given...)
			c.steps(cache, func(q Query, want int32) {
				t.Helper()
				if got := cache.Room(q); got.Free != want {
					t.Errorf("room for %s is %+v, want %d free", q.WorkloadKey.Name, got, want)
				}
			})
		})
	}
}
