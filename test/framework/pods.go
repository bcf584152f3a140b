package framework

import (
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/test/framework/sandbox"
)

// Pod is a pod, with the member that runs it.
type Pod struct {
	Member string
	*corev1.Pod
}

// Ready is true for a pod that reports Ready, and is not terminating.
func (p Pod) Ready() bool { return p.DeletionTimestamp == nil && podspec.IsReady(p.Pod) }

// PodWatch follows a namespace's pods in the members directly, never through Shoal.
type PodWatch struct {
	mu   sync.Mutex
	pods map[types.UID]Pod
	each []func([]Pod)
}

// WatchPods follows pods until ctx ends. It returns once it has those that exist.
func WatchPods(ctx context.Context, members []*sandbox.Cluster, namespace string) (*PodWatch, error) {
	clients := map[string]kubernetes.Interface{}
	for _, member := range members {
		clients[member.Name] = member.Clientset
	}
	return WatchPodsThrough(ctx, clients, namespace)
}

// WatchPodsThrough is WatchPods for the members of any fleet, given as clients by name.
func WatchPodsThrough(ctx context.Context, members map[string]kubernetes.Interface, namespace string) (*PodWatch, error) {
	w := &PodWatch{pods: map[types.UID]Pod{}}
	for member, clientset := range members {
		informer := informers.NewSharedInformerFactoryWithOptions(clientset, 0, informers.WithNamespace(namespace)).Core().V1().Pods().Informer()
		registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(pod any) { w.take(member, pod, false) },
			UpdateFunc: func(_, pod any) { w.take(member, pod, false) },
			DeleteFunc: func(pod any) { w.take(member, pod, true) },
		})
		if err != nil {
			return nil, err
		}
		go informer.RunWithContext(ctx)
		if !cache.WaitFor(ctx, "", registration.HasSyncedChecker()) {
			return nil, ctx.Err()
		}
	}
	return w, nil
}

func (w *PodWatch) take(member string, object any, gone bool) {
	if unknown, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = unknown.Obj
	}
	pod := object.(*corev1.Pod)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pods[pod.UID] = (Pod{member, pod}); gone {
		delete(w.pods, pod.UID)
	}
	if len(w.each) > 0 {
		all := slices.Collect(maps.Values(w.pods))
		for _, check := range w.each {
			check(all)
		}
	}
}

// Each calls check with all pods, now and after every event, one call at a time.
func (w *PodWatch) Each(check func([]Pod)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.each = append(w.each, check)
	check(slices.Collect(maps.Values(w.pods)))
}

// Pods returns the pods that exist now.
func (w *PodWatch) Pods() []Pod {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.pods))
}
