package member

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/federation/internal/observe"
	"shoal.dev/shoal/internal/protocol"
)

// Objects caches a member's Deployments, ReplicaSets and StatefulSets.
type Objects struct {
	changed func(observe.Owner, *protocol.Object)

	mu    sync.RWMutex
	kinds map[string]*protocol.Cache[types.NamespacedName]
}

func newObjects(changed func(observe.Owner, *protocol.Object)) *Objects {
	return &Objects{changed: changed, kinds: map[string]*protocol.Cache[types.NamespacedName]{Deployment: {}, ReplicaSet: {}, StatefulSet: {}}}
}

func nameOf(key observe.Owner) types.NamespacedName {
	return types.NamespacedName{Namespace: key.Namespace, Name: key.Name}
}

func ownerOf(kind string, name types.NamespacedName) observe.Owner {
	return observe.Owner{Kind: kind, Namespace: name.Namespace, Name: name.Name}
}

// Get returns nil where there is no such object.
func (o *Objects) Get(key observe.Owner) *protocol.Object {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.kinds[key.Kind].Get(nameOf(key))
}

// Select returns the objects for which keep is true. It looks at all, and so is for rare events only.
func (o *Objects) Select(keep func(observe.Owner, *protocol.Object) bool) map[observe.Owner]*protocol.Object {
	o.mu.RLock()
	defer o.mu.RUnlock()
	found := map[observe.Owner]*protocol.Object{}
	for kind, cache := range o.kinds {
		for name, object := range cache.All() {
			if key := ownerOf(kind, name); keep(key, object) {
				found[key] = object
			}
		}
	}
	return found
}

// Learn takes what a write on that condition has found out.
func (o *Objects) Learn(key observe.Owner, condition protocol.Condition, result protocol.Result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.kinds[key.Kind].Learn(nameOf(key), condition, result)
}

// objectSink feeds one kind into the cache.
type objectSink[T Native] struct {
	*Objects
	kind string
}

func (s objectSink[T]) Put(native T) {
	if s.kind == ReplicaSet {
		if owner := metav1.GetControllerOfNoCopy(native); owner != nil && owner.Kind == Deployment {
			return // These are many, and no copy is one.
		}
	}
	key, object := KeyOf(native), Digest(native)
	s.mu.Lock()
	news := s.kinds[s.kind].Put(nameOf(key), object)
	s.mu.Unlock()
	if news {
		s.changed(key, object)
	}
}

func (s objectSink[T]) Remove(native T) {
	key := KeyOf(native)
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
