package capacity

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/kinds"
)

func TestThePodsOfAnOrphanedReplicaSetAreItsOwn(t *testing.T) {
	orphan, labels := WorkloadKey{kinds.ReplicaSet, shop, "web-7d9c"}, map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: "7d9c"}
	ofAnother := newPod(web, "newer", "n0", "cpu=1", func(p *corev1.Pod) {
		p.OwnerReferences[0].Name, p.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "web-5f6b", "5f6b"
	})
	cache := newSyncedCache(Listener{}, newNodes(1, "cpu=10", newPods(web, 2, 1, "cpu=1", ofAnother)...)...)
	if cache.shortHash("web-7d9c") == cache.shortHash("web-5f6b") {
		t.Skip("the two names have one hash under this seed")
	}
	want := func(when string, own, ofDeployment, free int32) {
		t.Helper()
		if a, b, room := cache.Pods(orphan).Bound, cache.Pods(web).Bound, cache.Room(queryFor(api, "cpu=1")); a != own || b != ofDeployment || room.Free != free {
			t.Errorf("%s: the ReplicaSet has %d pods, the Deployment %d, and %d more fit", when, a, b, room.Free)
		}
	}

	want("at first", 0, 3, 7)
	cache.SetStandalone(orphan, labels, true)
	want("orphaned", 2, 1, 7)
	put(cache, newPod(web, "later", "n0", "cpu=1"))
	want("with a later pod", 3, 1, 6)
	cache.SetStandalone(orphan, labels, false)
	want("adopted by a Deployment", 0, 4, 6)
}
