package capacity

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Sink takes the events of one resource. The resource is unknown until a first list is done, and after Unreadable.
type Sink[T any] interface {
	// Put adds or updates an object, which is not retained.
	Put(T)
	// Remove needs only the object's namespace and name.
	Remove(T)
	// Relist starts a full list. Calling done removes what has not been Put since, and makes the resource known. A
	// later Relist abandons this one, whose done then does nothing.
	Relist() (done func())
	// Unreadable makes the resource unknown.
	Unreadable(reason string)
}

type feedID int

const (
	podFeed feedID = iota
	nodeFeed
	quotaFeed
	limitRangeFeed
	priorityClassFeed
	runtimeClassFeed
	warningFeed
	feedCount
)

func (id feedID) String() string {
	return [...]string{"pods", "nodes", "resource quotas", "limit ranges", "priority classes", "runtime classes", "events"}[id]
}

// feed is the state of one resource's stream of events.
type feed struct {
	known  bool
	reason string
	// list numbers the current list. Each record carries the number under which it was last put.
	list uint32
}

type sink[T any] struct {
	ledger      *Cache
	id          feedID
	put, remove func(T)
	// sweep removes the records of earlier lists.
	sweep func()
}

func (s sink[T]) Put(object T)    { s.ledger.update(func() { s.put(object) }) }
func (s sink[T]) Remove(object T) { s.ledger.update(func() { s.remove(object) }) }

func (s sink[T]) Relist() func() {
	feed := &s.ledger.feeds[s.id]
	var list uint32
	s.ledger.update(func() {
		feed.list++
		list = feed.list
	})
	return func() {
		s.ledger.update(func() {
			if feed.list == list {
				s.sweep()
				s.ledger.setKnown(s.id, true, "")
			}
		})
	}
}

func (s sink[T]) Unreadable(reason string) {
	s.ledger.update(func() { s.ledger.setKnown(s.id, false, reason) })
}

func (l *Cache) setKnown(id feedID, known bool, reason string) {
	feed := &l.feeds[id]
	feed.reason = reason
	if feed.known == known || id == warningFeed { // Events say nothing about room.
		return
	}
	feed.known = known
	l.rules++
	l.roomGrew() // Either way: unknown room bounds nothing.
	if id == nodeFeed {
		l.podsChangedOn(func(id nodeID) bool { return !l.nodes[id].ready })
	}
}

// unknown says why no room can be predicted, if so.
func (l *Cache) unknown() string {
	return cmp.Or(l.whyUnknown(podFeed), l.whyUnknown(nodeFeed), l.whyUnknown(quotaFeed), l.whyUnknown(limitRangeFeed))
}

func (l *Cache) whyUnknown(id feedID) string {
	switch feed := l.feeds[id]; {
	case feed.known:
		return ""
	case feed.reason == "":
		return fmt.Sprintf("%s have not been read yet", id)
	default:
		return fmt.Sprintf("%s cannot be read: %s", id, feed.reason)
	}
}

// PodSink takes the pods of all namespaces. Those that have succeeded may be left out.
func (l *Cache) PodSink() Sink[*corev1.Pod] {
	return sink[*corev1.Pod]{l, podFeed, l.putPod, func(p *corev1.Pod) { l.removePod(l.keyOf(p.Namespace, p.Name)) }, l.sweepPods}
}

// NodeSink takes the nodes.
func (l *Cache) NodeSink() Sink[*corev1.Node] {
	return sink[*corev1.Node]{l, nodeFeed, l.putNode, func(n *corev1.Node) { l.removeNode(n.Name) }, l.sweepNodes}
}

// QuotaSink takes the ResourceQuotas of all namespaces.
func (l *Cache) QuotaSink() Sink[*corev1.ResourceQuota] {
	return catalogSink(l, quotaFeed, l.quotas, newQuota, quota.looserThan)
}

// LimitRangeSink takes the LimitRanges of all namespaces.
func (l *Cache) LimitRangeSink() Sink[*corev1.LimitRange] {
	digest := func(r *corev1.LimitRange) []corev1.LimitRangeItem { return r.Spec.DeepCopy().Limits }
	return catalogSink(l, limitRangeFeed, l.limitRanges, digest, nil)
}

// PriorityClassSink takes the PriorityClasses.
func (l *Cache) PriorityClassSink() Sink[*schedulingv1.PriorityClass] {
	return catalogSink(l, priorityClassFeed, l.priorityClasses, newPriorityClass, nil)
}

// RuntimeClassSink takes the RuntimeClasses.
func (l *Cache) RuntimeClassSink() Sink[*nodev1.RuntimeClass] {
	return catalogSink(l, runtimeClassFeed, l.runtimeClasses, newRuntimeClass, nil)
}

// catalog holds the digests of a small resource by namespace, sorted by name. Digests are never modified, and have
// exported fields so that they can be compared.
type catalog[D any] map[string][]entry[D]

type entry[D any] struct {
	name   string
	digest D
	list   uint32
}

func (c catalog[D]) find(namespace, name string) (int, bool) {
	return slices.BinarySearchFunc(c[namespace], name, func(e entry[D], name string) int { return cmp.Compare(e.name, name) })
}

// catalogSink feeds a catalog. Any change may make room, unless looser is given: then only a removal may, or an
// update for which it is true.
func catalogSink[T metav1.Object, D any](l *Cache, id feedID, c catalog[D], digest func(T) D, looser func(now, before D) bool) Sink[T] {
	put := func(object T) {
		namespace := object.GetNamespace()
		next := entry[D]{object.GetName(), digest(object), l.feeds[id].list}
		grew := looser == nil
		if i, found := c.find(namespace, next.name); found {
			before := c[namespace][i].digest
			c[namespace][i] = next
			if equality.Semantic.DeepEqual(before, next.digest) {
				return
			}
			grew = grew || looser(next.digest, before)
		} else {
			c[namespace] = slices.Insert(c[namespace], i, next)
		}
		l.rules++
		if grew {
			l.roomGrew()
		}
	}
	drop := func(namespace string, gone func(entry[D]) bool) {
		before := len(c[namespace])
		c[namespace] = slices.DeleteFunc(c[namespace], gone)
		if len(c[namespace]) < before {
			l.rules++
			l.roomGrew()
		}
		if len(c[namespace]) == 0 {
			delete(c, namespace)
		}
	}
	remove := func(object T) {
		drop(object.GetNamespace(), func(e entry[D]) bool { return e.name == object.GetName() })
	}
	sweep := func() {
		for namespace := range c {
			drop(namespace, func(e entry[D]) bool { return e.list != l.feeds[id].list })
		}
	}
	return sink[T]{l, id, put, remove, sweep}
}
