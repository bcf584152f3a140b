package capacity

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"shoal.dev/shoal/scheduler"
)

func TestSpace(t *testing.T) {
	cache := newSyncedCache(Listener{}, newNodes(2, "cpu=4", newPod(web, "web-0", "n0", "cpu=1"), newResourceQuota("requests.cpu=6"))...)
	queries := []Query{queryFor(web, "cpu=1"), queryFor(api, "cpu=2"), {}}
	cache.Reserve(queries[1], 1) // The application's own reservations count as free.
	cache.Reserve(queryFor(db, "cpu=1"), 1)
	before := cache.Room(queries[0])

	got := cache.Space(queries)
	quota := "quota " + got.Quotas[0].Name + " has 4 of requests.cpu left"
	want := scheduler.Space{
		Nodes:  [][]int64{{2000, 108}, {4000, 110}},
		Quotas: []scheduler.Quota{{Name: got.Quotas[0].Name, Left: 4000}},
		Pods: []scheduler.PodSpace{
			{Room: known(1, 4, quota), OnNode: []int32{2, 4}, Requests: []int64{1000, 1}, Quotas: []int64{1000}},
			{Room: known(0, 2, quota), OnNode: []int32{1, 2}, Requests: []int64{2000, 1}, Quotas: []int64{2000}},
			{},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if after := cache.Room(queries[0]); after != before {
		t.Errorf("measuring changed the room from %+v to %+v", before, after)
	}
}

func TestSpaceOfAMemberThatAddsNodes(t *testing.T) {
	got := newSyncedCache(Listener{}).Space([]Query{queryFor(web, "cpu=3").growingTo("cpu=10")})
	if len(got.Nodes) != 1 || got.Nodes[0][0] != 10_000 || !cmp.Equal(got.Pods[0].OnNode, []int32{3}) {
		t.Errorf("got %+v, want one node of 10 CPUs that takes 3 pods", got)
	}
}

// BenchmarkSpace measures one member of 100 nodes for 50 workloads.
func BenchmarkSpace(b *testing.B) {
	cache, queries := newSyncedCache(Listener{}, newNodes(100, "cpu=16 memory=64Gi")...), make([]Query, 50)
	for i := range queries {
		queries[i] = queryFor(web, "cpu=1 memory=1Gi")
	}
	for b.Loop() {
		cache.Space(queries)
	}
}
