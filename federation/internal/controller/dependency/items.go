package dependency

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/federation/internal/capacity"
)

// bay holds the items of one kind in one namespace.
type bay struct {
	items map[string]*item
	// shelf is nil until it is first needed on a connection.
	shelf    *shelf
	resource schema.GroupVersionResource
	// idle holds since when each marked object has been without an item.
	idle map[string]time.Time
	// removing names the object that a sweep is removing.
	removing string
}

// item is one object in one member, with the needs for it.
type item struct {
	needs map[capacity.WorkloadKey]*need
	// sourceVersion is that of the host's object when it was last read, and listing the last list that showed it.
	sourceVersion string
	listing       int
	// pullSecrets are those of a ServiceAccount.
	pullSecrets []string
	// history belongs to the worker that is settling the item.
	history history
}

// need is one workload's for one item. A change of its use makes a new need, so that an old verdict cannot settle it.
type need struct {
	ref
	use
	request *request
	since   time.Time
	settled bool
	verdict
}

// verdict is what a workload is told of one need.
type verdict struct {
	// blocks is true when pods should not start yet.
	blocks bool
	// note is about this member, and warning about all.
	note, warning string
}

func (o *outpost) item(at address) *item {
	if b := o.bays[at.namespace][at.kind]; b != nil {
		return b.items[at.name]
	}
	return nil
}

func (o *outpost) bay(namespace string, kind schema.GroupKind) *bay {
	if o.bays[namespace] == nil {
		o.bays[namespace] = map[schema.GroupKind]*bay{}
	}
	if o.bays[namespace][kind] == nil {
		o.bays[namespace][kind] = &bay{items: map[string]*item{}, idle: map[string]time.Time{}}
	}
	return o.bays[namespace][kind]
}

func (o *outpost) add(n *need) {
	key := n.request.key
	b := o.bay(key.Namespace, n.kind)
	if b.items[n.name] == nil {
		b.items[n.name] = &item{needs: map[capacity.WorkloadKey]*need{}}
	}
	b.items[n.name].needs[key] = n
	delete(b.idle, n.name)
	o.queue.Add(address{key.Namespace, n.ref})
}

func (o *outpost) release(n *need) {
	key := n.request.key
	b := o.bay(key.Namespace, n.kind)
	it := b.items[n.name]
	delete(it.needs, key)
	if len(it.needs) == 0 {
		delete(b.items, n.name)
		b.idle[n.name] = time.Now()
	} else if n.variant != "" {
		o.queue.Add(address{key.Namespace, n.ref})
	}
	o.chores.Forget(key.Namespace)
	o.chores.AddAfter(key.Namespace, grace)
}
