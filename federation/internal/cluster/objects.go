package cluster

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
)

// Objects caches a member's Deployments, ReplicaSets and StatefulSets.
type Objects struct {
	changed func(capacity.WorkloadKey, *protocol.Object)

	mu    sync.RWMutex
	kinds map[string]*protocol.Cache[types.NamespacedName]
}

func newObjects(changed func(capacity.WorkloadKey, *protocol.Object)) *Objects {
	o := &Objects{changed: changed, kinds: map[string]*protocol.Cache[types.NamespacedName]{}}
	for _, kind := range kinds.All {
		o.kinds[kind.NativeName] = &protocol.Cache[types.NamespacedName]{}
	}
	return o
}

func nameOf(key capacity.WorkloadKey) types.NamespacedName {
	return types.NamespacedName{Namespace: key.Namespace, Name: key.Name}
}

func ownerOf(kind string, name types.NamespacedName) capacity.WorkloadKey {
	return capacity.WorkloadKey{Kind: kind, Namespace: name.Namespace, Name: name.Name}
}

// Get returns nil where there is no such object.
func (o *Objects) Get(key capacity.WorkloadKey) *protocol.Object {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.kinds[key.Kind].Get(nameOf(key))
}

// Select returns the objects for which keep is true. It looks at all, and so is for rare events only.
func (o *Objects) Select(keep func(capacity.WorkloadKey, *protocol.Object) bool) map[capacity.WorkloadKey]*protocol.Object {
	o.mu.RLock()
	defer o.mu.RUnlock()
	found := map[capacity.WorkloadKey]*protocol.Object{}
	for kind, cache := range o.kinds {
		for name, object := range cache.All() {
			if key := ownerOf(kind, name); keep(key, object) {
				found[key] = object
			}
		}
	}
	return found
}

// RecordWrite updates the cache with the result of a conditional write, without waiting for the watch.
func (o *Objects) RecordWrite(key capacity.WorkloadKey, condition protocol.Condition, result protocol.Result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.kinds[key.Kind].Learn(nameOf(key), condition, result)
}

// objectSink feeds one kind into the cache.
type objectSink[T kinds.Native] struct {
	*Objects
	kind string
}

func (s objectSink[T]) keyOf(native T) capacity.WorkloadKey {
	return capacity.WorkloadKey{Kind: s.kind, Namespace: native.GetNamespace(), Name: native.GetName()}
}

func (s objectSink[T]) Put(native T) {
	if s.kind == kinds.ReplicaSet {
		if owner := metav1.GetControllerOfNoCopy(native); owner != nil && owner.Kind == kinds.Deployment {
			return // These are many, and no copy is one.
		}
	}
	key, object := s.keyOf(native), Summarize(kinds.OfNative(s.kind), native)
	s.mu.Lock()
	news := s.kinds[s.kind].Put(nameOf(key), object)
	s.mu.Unlock()
	if news {
		s.changed(key, object)
	}
}

func (s objectSink[T]) Remove(native T) {
	key := s.keyOf(native)
	s.mu.Lock()
	gone := s.kinds[s.kind].Remove(nameOf(key), native.GetUID(), native.GetResourceVersion())
	s.mu.Unlock()
	if gone != nil {
		s.changed(key, gone)
	}
}

func (s objectSink[T]) Relist() (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	listed := s.kinds[s.kind].Relist()
	return func() {
		s.mu.Lock()
		gone := listed()
		s.mu.Unlock()
		for name, object := range gone {
			s.changed(ownerOf(s.kind, name), object)
		}
	}
}
