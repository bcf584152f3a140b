package nodes_test

import (
	"context"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/nodes"
)

// listPods asks a member directly, never through Shoal.
func listPods(member *nodes.Cluster, w v1.Workload) (pods []framework.Pod, err error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list := &corev1.PodList{}
	err = member.Client.List(limited, list, client.InNamespace(w.GetNamespace()), client.MatchingLabels{"app": w.GetName()})
	for i := range list.Items {
		pods = append(pods, framework.Pod{Member: member.Name, Pod: &list.Items[i]})
	}
	return pods, err
}

// podsIn returns a workload's pods in members that must answer.
func podsIn(w v1.Workload, members ...string) (all []framework.Pod) {
	GinkgoHelper()
	for _, member := range members {
		pods, err := listPods(fleet.Member(member), w)
		Expect(err).NotTo(HaveOccurred())
		all = append(all, pods...)
	}
	return all
}

func where(pods []framework.Pod, keep func(framework.Pod) bool) []framework.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod framework.Pod) bool { return !keep(pod) })
}

func ready(pods []framework.Pod) []framework.Pod { return where(pods, framework.Pod.Ready) }

func notTerminating(pods []framework.Pod) []framework.Pod {
	return where(pods, func(pod framework.Pod) bool { return pod.DeletionTimestamp == nil })
}

func ofMember(pods []framework.Pod, member string) []framework.Pod {
	return where(pods, func(pod framework.Pod) bool { return pod.Member == member })
}

// names returns "member/pod" for each pod, sorted.
func names(pods []framework.Pod) (all []string) {
	for _, pod := range pods {
		all = append(all, pod.Member+"/"+pod.Name)
	}
	slices.Sort(all)
	return all
}

// record calls measure with a workload's pods, now and after each change until the spec ends. The function that it
// returns gives the results so far, without those that repeat the one before.
func record[T comparable](w v1.Workload, measure func([]framework.Pod) T) func() []T {
	GinkgoHelper()
	watching, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	members := map[string]kubernetes.Interface{}
	for _, member := range fleet.Members {
		members[member.Name] = member.Clientset
	}
	watch, err := framework.WatchPodsThrough(watching, members, namespace)
	Expect(err).NotTo(HaveOccurred())

	var mu sync.Mutex
	var results []T
	watch.Each(func(all []framework.Pod) {
		mu.Lock()
		defer mu.Unlock()
		results = slices.Compact(append(results, measure(where(all, func(pod framework.Pod) bool { return pod.Labels["app"] == w.GetName() }))))
	})
	return func() []T {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(results)
	}
}

// recordReady records the number of a workload's Ready pods in the whole fleet.
func recordReady(w v1.Workload) func() []int {
	GinkgoHelper()
	return record(w, func(pods []framework.Pod) int { return len(ready(pods)) })
}

// recordEarlyRemovals records true whenever a has lost more of its pods than b has gained Ready ones. It is for
// workloads that start with each pods in both.
func recordEarlyRemovals(w v1.Workload, each int) func() []bool {
	GinkgoHelper()
	return record(w, func(pods []framework.Pod) bool {
		removed := each - len(notTerminating(ofMember(pods, "a")))
		return removed > 0 && removed > len(ready(ofMember(pods, "b")))-each
	})
}

// requestTimeout is long because a loaded machine is slow.
const requestTimeout = 10 * time.Second
