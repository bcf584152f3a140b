package member

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"shoal.dev/shoal/federation/internal/observe"
)

// Objects caches a member's Deployments, ReplicaSets and StatefulSets. It also takes the results of Shoal's own
// writes, so that a plan never starts from before them.
type Objects struct {
	changed func(observe.Owner, *Object)

	mu    sync.RWMutex
	kinds map[string]*kindCache
}

type kindCache struct {
	entries map[types.NamespacedName]entry
	// watched is the version of the last event. Anything older is known already.
	watched string
	listing int
}

type entry struct {
	*Object
	listing int
	// gone is set from Shoal's deletion of the object until the watch confirms it.
	gone bool
}

func newObjects(changed func(observe.Owner, *Object)) *Objects {
	o := &Objects{changed: changed, kinds: map[string]*kindCache{}}
	for _, kind := range []string{Deployment, ReplicaSet, StatefulSet} {
		o.kinds[kind] = &kindCache{entries: map[types.NamespacedName]entry{}}
	}
	return o
}

func nameOf(key observe.Owner) types.NamespacedName {
	return types.NamespacedName{Namespace: key.Namespace, Name: key.Name}
}

// Get returns nil where there is no such object.
func (o *Objects) Get(key observe.Owner) *Object {
	o.mu.RLock()
	defer o.mu.RUnlock()
	if e := o.kinds[key.Kind].entries[nameOf(key)]; !e.gone {
		return e.Object
	}
	return nil
}

// Select returns the objects for which keep is true. It looks at all, and so is for rare events only.
func (o *Objects) Select(keep func(observe.Owner, *Object) bool) map[observe.Owner]*Object {
	o.mu.RLock()
	defer o.mu.RUnlock()
	found := map[observe.Owner]*Object{}
	for kind, cache := range o.kinds {
		for name, e := range cache.entries {
			if key := (observe.Owner{Kind: kind, Namespace: name.Namespace, Name: name.Name}); !e.gone && keep(key, e.Object) {
				found[key] = e.Object
			}
		}
	}
	return found
}

// Learn takes an object that was read or written directly, unless the watch is past it.
func (o *Objects) Learn(key observe.Owner, object *Object) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if cache := o.kinds[key.Kind]; newer(object.ResourceVersion, cache.watched) {
		cache.put(nameOf(key), object)
	}
}

// LearnGone takes the news that an object was deleted.
func (o *Objects) LearnGone(key observe.Owner, uid types.UID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	entries := o.kinds[key.Kind].entries
	if e, ok := entries[nameOf(key)]; ok && e.UID == uid {
		e.gone = true
		entries[nameOf(key)] = e
	}
}

// put reports whether the object is news. A new list overrides all, for a restored member's versions start lower.
func (c *kindCache) put(name types.NamespacedName, object *Object) bool {
	old, known := c.entries[name]
	if known && old.listing == c.listing && !newer(object.ResourceVersion, old.ResourceVersion) {
		return false
	}
	gone := old.gone && old.UID == object.UID && old.listing == c.listing
	c.entries[name] = entry{Object: object, listing: c.listing, gone: gone}
	return !known || old.ResourceVersion != object.ResourceVersion
}

func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order > 0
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
	cache := s.kinds[s.kind]
	if newer(object.ResourceVersion, cache.watched) {
		cache.watched = object.ResourceVersion
	}
	news := cache.put(nameOf(key), object)
	s.mu.Unlock()
	if news {
		s.changed(key, object)
	}
}

func (s objectSink[T]) Remove(native T) {
	key := KeyOf(native)
	s.mu.Lock()
	cache := s.kinds[s.kind]
	cache.watched = native.GetResourceVersion()
	old, known := cache.entries[nameOf(key)]
	if known = known && old.UID == native.GetUID(); known {
		delete(cache.entries, nameOf(key))
	}
	s.mu.Unlock()
	if known {
		s.changed(key, old.Object)
	}
}

func (s objectSink[T]) Relist() (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cache := s.kinds[s.kind]
	cache.listing, cache.watched = cache.listing+1, ""
	listing := cache.listing
	return func() {
		gone := map[observe.Owner]*Object{}
		s.mu.Lock()
		for name, e := range cache.entries {
			if e.listing < listing {
				delete(cache.entries, name)
				gone[observe.Owner{Kind: s.kind, Namespace: name.Namespace, Name: name.Name}] = e.Object
			}
		}
		s.mu.Unlock()
		for key, object := range gone {
			s.changed(key, object)
		}
	}
}
