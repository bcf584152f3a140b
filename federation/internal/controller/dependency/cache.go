package dependency

import (
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/federation/internal/cluster/reflector"
)

// anyObject stands for a name when the answer for any object may have changed.
const anyObject = ""

// metadataCache holds the metadata of one kind in one namespace of a member, for as long as one connection lasts.
type metadataCache struct {
	stop context.CancelFunc
	// changed is called with the name of an object, or with anyObject.
	changed func(name string)

	mu      sync.Mutex
	objects map[string]objectState
	// unseen holds, during a list, the objects that it has not shown yet.
	unseen map[string]bool
	listed bool
	err    error
}

// errNotListed is a cache's answer until its first list has succeeded or failed.
var errNotListed = errors.New("not listed yet")

func startMetadataCache(ctx context.Context, source reflector.Source[*metav1.PartialObjectMetadataList], changed func(name string)) *metadataCache {
	c := &metadataCache{changed: changed, objects: map[string]objectState{}, err: errNotListed}
	ctx, c.stop = context.WithCancel(ctx)
	go reflector.Run(ctx, source, metav1.ListOptions{}, c, c.report)
	return c
}

// get answers from the last list while a watch is broken, so that an outage does not read as a loss.
func (c *metadataCache) get(name string) (objectState, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.listed {
		return objectState{}, c.err
	}
	return c.objects[name], nil
}

// find returns the names of the objects for which matches is true.
func (c *metadataCache) find(matches func(objectState) bool) (names []string, listed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, object := range c.objects {
		if matches(object) {
			names = append(names, name)
		}
	}
	return names, c.listed
}

// failed is true when the first list has failed.
func (c *metadataCache) failed() bool {
	_, err := c.get(anyObject)
	return err != nil && !errors.Is(err, errNotListed)
}

// assumeDeleted records Shoal's own deletion before the watch reports it.
func (c *metadataCache) assumeDeleted(name string, uid types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.objects[name].uid == uid {
		delete(c.objects, name)
	}
}

func (c *metadataCache) report(err error) {
	if errors.Is(err, reflector.ErrListing) {
		return
	}
	c.mu.Lock()
	notify := !c.listed && (err == nil || err.Error() != c.err.Error())
	c.listed = c.listed || err == nil
	c.err = err
	c.mu.Unlock()
	if notify {
		c.changed(anyObject)
	}
}

func (c *metadataCache) Put(object *metav1.PartialObjectMetadata) {
	c.set(object.Name, stateOf(object))
}

func (c *metadataCache) Remove(object *metav1.PartialObjectMetadata) {
	c.set(object.Name, objectState{})
}

func (c *metadataCache) set(name string, object objectState) {
	c.mu.Lock()
	notify := c.listed && (c.objects[name] != object || !object.exists())
	delete(c.unseen, name)
	if object.exists() {
		c.objects[name] = object
	} else {
		delete(c.objects, name)
	}
	c.mu.Unlock()
	if notify {
		c.changed(name)
	}
}

func (c *metadataCache) Relist() (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	unseen := make(map[string]bool, len(c.objects))
	for name := range c.objects {
		unseen[name] = true
	}
	c.unseen = unseen
	return func() {
		for name := range unseen {
			c.set(name, objectState{})
		}
	}
}
