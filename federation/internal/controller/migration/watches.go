package migration

import (
	"context"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/cluster/reflector"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// awaited is a part of a member whose change may end a wait.
type awaited int

const (
	thePods awaited = iota
	theBudgets
	theOwner
)

// watches wakes the moves of pods. The fleet's caches keep too little of a pod for that, so a move that waits has
// watches of its own in its namespace.
type watches struct {
	mu    sync.Mutex
	queue queue
	moves map[types.NamespacedName]*watchSet
}

type watchSet struct {
	uid        types.UID
	member     string
	connection *cluster.Connection
	stops      map[awaited]context.CancelFunc
}

func (s *watchSet) stop() {
	for _, stop := range s.stops {
		stop()
	}
	s.stops = map[awaited]context.CancelFunc{}
}

func (w *watches) start(q queue) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue, w.moves = q, map[types.NamespacedName]*watchSet{}
}

func (w *watches) memberChanged(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, set := range w.moves {
		if set.member == name {
			w.queue.Add(reconcile.Request{NamespacedName: key})
		}
	}
}

// followMember wakes m whenever its member changes.
func (w *watches) followMember(m *v1.Migration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	key := requestFor(m).NamespacedName
	if set := w.moves[key]; set == nil || set.uid != m.UID {
		if set != nil {
			set.stop()
		}
		w.moves[key] = &watchSet{uid: m.UID, member: m.Spec.From.Cluster}
	}
}

// follow wakes m, for which followMember was called, once the watch has begun and whenever something changes.
func (w *watches) follow(m *v1.Migration, c *cluster.Connection, what awaited) {
	w.mu.Lock()
	defer w.mu.Unlock()
	request := requestFor(m)
	set := w.moves[request.NamespacedName]
	if set.connection != c {
		set.stop()
		set.connection = c
	}
	if set.stops[what] != nil {
		return
	}
	var ctx context.Context
	ctx, set.stops[what] = context.WithCancel(c.Context())
	wake := func() { w.queue.Add(request) }
	namespace, move := m.Namespace, m.Status.Pod.DeepCopy()
	named := func(name string) metav1.ListOptions {
		return metav1.ListOptions{FieldSelector: "metadata.name=" + name}
	}
	switch what {
	case thePods:
		original := m.Spec.From.Pod
		go ring(ctx, c.Kube.CoreV1().Pods(namespace), metav1.ListOptions{}, wake, func(pod *corev1.Pod) bool {
			return pod.Name == original || pod.Name == move.Replacement || move.Owner != nil && controlledBy(pod, move.Owner.UID)
		})
	case theBudgets:
		go ring(ctx, c.Kube.PolicyV1().PodDisruptionBudgets(namespace), metav1.ListOptions{}, wake, always[*policyv1.PodDisruptionBudget])
	case theOwner:
		if move.Owner.Kind == kinds.ReplicaSet {
			go ring(ctx, c.Kube.AppsV1().ReplicaSets(namespace), named(move.Owner.Name), wake, always[*appsv1.ReplicaSet])
		}
		if move.Owner.Deployment != "" {
			go ring(ctx, c.Kube.AppsV1().Deployments(namespace), named(move.Owner.Deployment), wake, always[*appsv1.Deployment])
		}
	}
}

func (w *watches) stop(key types.NamespacedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if set := w.moves[key]; set != nil {
		set.stop()
		delete(w.moves, key)
	}
}

func always[T any](T) bool { return true }

func ring[T, L runtime.Object](ctx context.Context, source reflector.Source[L], options metav1.ListOptions, wake func(), matters func(T) bool) {
	reflector.Run(ctx, source, options, bell[T]{wake, matters}, func(error) { wake() })
}

// bell is a sink that keeps nothing.
type bell[T runtime.Object] struct {
	wake    func()
	matters func(T) bool
}

func (b bell[T]) Put(object T) {
	if b.matters(object) {
		b.wake()
	}
}

func (b bell[T]) Remove(object T) { b.Put(object) }

func (b bell[T]) Relist() (done func()) { return func() {} }
