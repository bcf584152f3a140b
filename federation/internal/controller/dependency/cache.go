package dependency

import (
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/cluster/reflector"
)

// anyObject stands for a name when the answer for any object may have changed.
const anyObject = ""

// metadataCache holds the metadata of one kind in one namespace of a member.
type metadataCache struct {
	// The cache's owner guards these three. The cache follows the connection until stop is called.
	connection *cluster.Connection
	reflector  *reflector.Reflector
	stop       context.CancelFunc
	// changed is called with the name of an object, or with anyObject.
	changed func(name string)

	mu      sync.Mutex
	objects map[string]objectState
	// unseen holds, during a list, the objects that it has not shown yet.
	unseen map[string]bool
	listed bool
	err    error
}

// errNotListed is a cache's answer on a new connection, until it has caught up or has failed to.
var errNotListed = errors.New("not listed yet")

func newMetadataCache(changed func(name string)) *metadataCache {
	return &metadataCache{changed: changed, objects: map[string]objectState{}, err: errNotListed, stop: func() {}}
}

// follow fills the cache through a connection, unless it does so already. It lists again only for another cluster.
func (c *metadataCache) follow(connection *cluster.Connection, client reflector.Client[*metav1.PartialObjectMetadataList]) {
	if c.connection == connection {
		return
	}
	c.stop()
	if c.connection == nil || c.connection.ClusterID != connection.ClusterID {
		c.reflector = reflector.New(c)
	}
	c.mu.Lock()
	c.listed, c.err = false, errNotListed
	c.mu.Unlock()
	var ctx context.Context
	ctx, c.stop = context.WithCancel(connection.Context())
	c.connection = connection
	go c.reflector.Run(ctx, reflector.SourceOf(client, ""), func(err error) { c.report(ctx, err) })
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

// report ignores a reflector that has been stopped.
func (c *metadataCache) report(ctx context.Context, err error) {
	c.mu.Lock()
	if errors.Is(err, reflector.ErrListing) || ctx.Err() != nil {
		c.mu.Unlock()
		return
	}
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
