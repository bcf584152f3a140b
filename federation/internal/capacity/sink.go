package capacity

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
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
	// Readable makes it known again without a list, for a watch that has resumed.
	Readable()
	Known() bool
}

type sourceID int

const (
	podSource sourceID = iota
	nodeSource
	quotaSource
	limitRangeSource
	priorityClassSource
	runtimeClassSource
	warningSource
	sourceCount
)

func (id sourceID) String() string {
	return [...]string{"pods", "nodes", "resource quotas", "limit ranges", "priority classes", "runtime classes", "events"}[id]
}

// sourceState is the state of one resource's stream of events.
type sourceState struct {
	known  bool
	reason string
	// listID numbers the current list. Each record carries the number under which it was last put.
	listID uint32
}

type sink[T any] struct {
	cache       *Cache
	id          sourceID
	put, remove func(T)
	// prune removes the records of earlier lists.
	prune func()
}

func (s sink[T]) Put(object T)    { s.cache.update(func() { s.put(object) }) }
func (s sink[T]) Remove(object T) { s.cache.update(func() { s.remove(object) }) }

func (s sink[T]) Relist() func() {
	state := &s.cache.sources[s.id]
	var listID uint32
	s.cache.update(func() {
		state.listID++
		listID = state.listID
	})
	return func() {
		s.cache.update(func() {
			if state.listID == listID {
				s.prune()
				s.cache.setKnown(s.id, true, "")
			}
		})
	}
}

func (s sink[T]) Unreadable(reason string) {
	s.cache.update(func() { s.cache.setKnown(s.id, false, reason) })
}

func (s sink[T]) Readable() { s.cache.update(func() { s.cache.setKnown(s.id, true, "") }) }

func (s sink[T]) Known() bool {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	return s.cache.sources[s.id].known
}

func (c *Cache) setKnown(id sourceID, known bool, reason string) {
	state := &c.sources[id]
	state.reason = reason
	if state.known == known || id == warningSource { // Events say nothing about room.
		return
	}
	state.known = known
	c.policyVersion++
	c.roomGrew() // Room also grows when it becomes unknown, because it then limits nothing.
	if id == nodeSource {
		c.podsChangedOn(func(id nodeID) bool { return !c.nodes[id].ready })
	}
}

// unknown says why no room can be predicted, if so.
func (c *Cache) unknown() string {
	return cmp.Or(c.whyUnknown(podSource), c.whyUnknown(nodeSource), c.whyUnknown(quotaSource), c.whyUnknown(limitRangeSource))
}

func (c *Cache) whyUnknown(id sourceID) string {
	switch state := c.sources[id]; {
	case state.known:
		return ""
	case state.reason == "":
		return fmt.Sprintf("%s have not been read yet", id)
	default:
		return fmt.Sprintf("%s cannot be read: %s", id, state.reason)
	}
}

// PodSink takes the pods of all namespaces. Those that have succeeded may be left out.
func (c *Cache) PodSink() Sink[*corev1.Pod] {
	return sink[*corev1.Pod]{c, podSource, c.putPod, func(p *corev1.Pod) { c.removePod(c.keyOf(p.Namespace, p.Name)) }, c.prunePods}
}

// NodeSink takes the nodes.
func (c *Cache) NodeSink() Sink[*corev1.Node] {
	return sink[*corev1.Node]{c, nodeSource, c.putNode, func(n *corev1.Node) { c.removeNode(n.Name) }, c.pruneNodes}
}

// QuotaSink takes the ResourceQuotas of all namespaces.
func (c *Cache) QuotaSink() Sink[*corev1.ResourceQuota] {
	return storeSink(c, quotaSource, c.quotas, newQuota, quota.looserThan)
}

// LimitRangeSink takes the LimitRanges of all namespaces.
func (c *Cache) LimitRangeSink() Sink[*corev1.LimitRange] {
	summary := func(r *corev1.LimitRange) []corev1.LimitRangeItem { return r.Spec.DeepCopy().Limits }
	return storeSink(c, limitRangeSource, c.limitRanges, summary, nil)
}

// PriorityClassSink takes the PriorityClasses.
func (c *Cache) PriorityClassSink() Sink[*schedulingv1.PriorityClass] {
	return storeSink(c, priorityClassSource, c.priorityClasses, newPriorityClass, nil)
}

// RuntimeClassSink takes the RuntimeClasses.
func (c *Cache) RuntimeClassSink() Sink[*nodev1.RuntimeClass] {
	return storeSink(c, runtimeClassSource, c.runtimeClasses, newRuntimeClass, nil)
}
