package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

func readyIn(pods []framework.Pod, members ...string) (ready int) {
	for _, pod := range pods {
		if pod.Ready() && slices.Contains(members, pod.Member) {
			ready++
		}
	}
	return ready
}

// failover cuts one of three members off silently under a threshold of 10 s, and later lets it back.
func failover(ctx context.Context, size int) (figures, error) {
	fleet, err := threeMembers(ctx, 4, true, "--member-stable-after=5s")
	if err != nil {
		return nil, err
	}
	defer fleet.Stop()
	watch, err := framework.WatchPods(ctx, fleet.Members, namespace)
	if err != nil {
		return nil, err
	}
	if err := inParallel(size, func(i int) error {
		w := framework.Deployment(namespace, fmt.Sprint("w", i), 6)
		w.Spec.Placement.FailoverAfter = &metav1.Duration{Duration: 10 * time.Second}
		return fleet.Host.Client.Create(ctx, w)
	}); err != nil {
		return nil, err
	}
	atWeights := func() bool {
		pods := watch.Pods()
		return readyIn(pods, "a") == 2*size && readyIn(pods, "b") == 2*size && readyIn(pods, "c") == 2*size
	}
	if err := until(ctx, "all are Ready", atWeights); err != nil {
		return nil, err
	}
	framework.Pause(ctx, 5*time.Second)

	cut := time.Now()
	fleet.Member("c").Link.Cut()
	if err := until(ctx, "all are Ready again", func() bool { return readyIn(watch.Pods(), "a", "b") >= 6*size }); err != nil {
		return nil, err
	}
	recovered := time.Since(cut)
	var lowest atomic.Int64
	lowest.Store(int64(8 * size))
	watch.Each(func(pods []framework.Pod) { lowest.Store(min(lowest.Load(), int64(readyIn(pods, "a", "b", "c")))) })
	fleet.Member("c").Link.Heal()
	err = until(ctx, "the fleet is back at its weights", atWeights)
	return figures{"recovered_s": recovered.Seconds(), "lowest_ready": float64(lowest.Load())}, err
}

// rollout ships good images. A member's own time runs from its copy's change until the copy reports being done;
// whatever else passes between the edit and the last member's end is Shoal's.
func rollout(ctx context.Context, size int) (figures, error) {
	fleet, err := threeMembers(ctx, 4, true)
	if err != nil {
		return nil, err
	}
	defer fleet.Stop()
	var mu sync.Mutex
	started, ended := map[string]time.Time{}, map[string]time.Time{}
	if err := watchDeployments(ctx, fleet.Members, func(member string, d *appsv1.Deployment) {
		key, s := d.Spec.Template.Spec.Containers[0].Image+" "+member, d.Status
		mu.Lock()
		defer mu.Unlock()
		if started[key].IsZero() {
			started[key] = time.Now()
		}
		if ended[key].IsZero() && s.ObservedGeneration == d.Generation && s.Replicas == 4 && s.UpdatedReplicas == 4 && s.AvailableReplicas == 4 {
			ended[key] = time.Now()
		}
	}); err != nil {
		return nil, err
	}

	web := framework.Deployment(namespace, "web", 12)
	var own, added []float64
	for turn := range size + 1 {
		image, began := framework.Image, time.Now()
		if turn == 0 {
			err = fleet.Host.Client.Create(ctx, web)
		} else {
			image = fmt.Sprint("example.com/web:v", turn)
			err = fleet.Host.Client.Patch(ctx, web, client.RawPatch(types.JSONPatchType,
				fmt.Appendf(nil, `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q}]`, image)))
		}
		if err != nil {
			return nil, err
		}
		var members, all time.Duration
		if err := until(ctx, "the rollout has ended", func() bool {
			mu.Lock()
			defer mu.Unlock()
			members, all = 0, 0
			for _, member := range fleet.Members {
				key := image + " " + member.Name
				if ended[key].IsZero() {
					return false
				}
				members, all = members+ended[key].Sub(started[key]), max(all, ended[key].Sub(began))
			}
			return true
		}); err != nil {
			return nil, err
		}
		framework.Pause(ctx, time.Second)
		if turn > 0 {
			own, added = append(own, members.Seconds()/3), append(added, (all-members).Seconds()/3)
		}
	}
	return figures{"member_own_s": median(own), "added_per_member_s": median(added)}, nil
}

// createOtherPod creates a bound pod that is not Shoal's, with 20 settings of its own.
func createOtherPod(ctx context.Context, member *sandbox.Cluster, i, node int) error {
	template := framework.Spec(fmt.Sprint("other-", i%500), 1).Template
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("other-", i), Labels: template.Labels}, Spec: template.Spec}
	pod.Spec.NodeName = fmt.Sprint(member.Name, "-", node)
	for k := range 20 {
		pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env,
			corev1.EnvVar{Name: fmt.Sprint("SETTING_", k), Value: strings.Repeat(fmt.Sprint(i, "-", k), 4)})
	}
	return member.Client.Create(ctx, pod)
}

// crowd measures memory while the members run many pods of other owners.
func crowd(ctx context.Context, size int) (figures, error) {
	fleet, err := threeMembers(ctx, 100, false)
	if err != nil {
		return nil, err
	}
	defer fleet.Stop()
	fleet.Controller.Kill()
	if err := inParallel(size, func(i int) error {
		return createOtherPod(ctx, fleet.Members[i%3], i, i/3%100)
	}); err != nil {
		return nil, err
	}
	seen, err := watchCounts(ctx, fleet.Members)
	if err != nil {
		return nil, err
	}
	took, err := seen.timed(ctx, 3, func() error {
		if err := fleet.StartController(); err != nil {
			return err
		}
		return writer{fleet: fleet}.create(ctx, 0)
	})
	framework.Pause(ctx, 20*time.Second)
	return figures{"memory_mib": memoryMiB(fleet.Controller, "RssAnon"), "start_s": took.Seconds()}, err
}
