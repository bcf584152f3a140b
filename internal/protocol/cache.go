package protocol

import (
	"iter"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// Cache holds the objects of one watch. It also takes the results of Shoal's own writes, so that a plan never starts
// from before them. The zero value is empty. It is not safe for concurrent use.
type Cache[K comparable] struct {
	entries map[K]entry
	// watched is the version of the last event. Anything older is known already.
	watched string
	// listing counts the lists. An entry has the count of the list during or after which it was put.
	listing int
}

type entry struct {
	*Object
	listing int
	// gone is set from Shoal's deletion of the object until the watch confirms it.
	gone bool
}

// Get returns nil where there is no such object.
func (c *Cache[K]) Get(key K) *Object {
	if e := c.entries[key]; !e.gone {
		return e.Object
	}
	return nil
}

// All gives the objects in no order.
func (c *Cache[K]) All() iter.Seq2[K, *Object] {
	return func(yield func(K, *Object) bool) {
		for key, e := range c.entries {
			if !e.gone && !yield(key, e.Object) {
				return
			}
		}
	}
}

// Put takes an object from the list or the watch, and reports whether the cache has changed.
func (c *Cache[K]) Put(key K, object *Object) bool {
	if newer(object.ResourceVersion, c.watched) {
		c.watched = object.ResourceVersion
	}
	return c.keepNewest(key, object)
}

// Remove takes a deletion from the watch. It returns the deleted object, or nil if the cache did not have it.
func (c *Cache[K]) Remove(key K, uid types.UID, version string) *Object {
	c.watched = version
	old, known := c.entries[key]
	if !known || old.UID != uid {
		return nil
	}
	delete(c.entries, key)
	return old.Object
}

// RecordWrite takes the object from the result of a write, unless the watch is already past it.
func (c *Cache[K]) RecordWrite(key K, condition Condition, result Result) {
	switch {
	case !result.Observed:
	case result.Object != nil:
		// The write began from a cached object. If the cache has lost that since, it was deleted, even if no version shows it.
		e, known := c.entries[key]
		deleted := condition.From != nil && condition.From.UID == result.Object.UID && (!known || e.UID != result.Object.UID)
		if !deleted && newer(result.Object.ResourceVersion, c.watched) {
			c.keepNewest(key, result.Object)
		}
	case condition.From != nil:
		if e, known := c.entries[key]; known && e.UID == condition.From.UID {
			e.gone = true
			c.entries[key] = e
		}
	}
}

// Relist begins a new list. At its end, done removes the objects that it did not have, and returns them.
func (c *Cache[K]) Relist() (done func() map[K]*Object) {
	c.listing, c.watched = c.listing+1, ""
	listing := c.listing
	return func() map[K]*Object {
		gone := map[K]*Object{}
		for key, e := range c.entries {
			if e.listing < listing {
				delete(c.entries, key)
				gone[key] = e.Object
			}
		}
		return gone
	}
}

// keepNewest lets a new list replace every entry, because a restored member's versions start lower.
func (c *Cache[K]) keepNewest(key K, object *Object) (changed bool) {
	old, known := c.entries[key]
	current := known && old.listing == c.listing
	if current && !newer(object.ResourceVersion, old.ResourceVersion) {
		return false
	}
	if c.entries == nil {
		c.entries = map[K]entry{}
	}
	c.entries[key] = entry{Object: object, listing: c.listing, gone: current && old.gone && old.UID == object.UID}
	return !known || old.ResourceVersion != object.ResourceVersion
}

// newer is also true of versions that cannot be compared.
func newer(version, than string) bool {
	if than == "" {
		return true
	}
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order > 0
}
