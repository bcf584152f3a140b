package capacity

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// store holds the summaries of a small resource by namespace, sorted by name. Summaries are never modified, and have
// exported fields so that they can be compared.
type store[D any] map[string][]entry[D]

type entry[D any] struct {
	name    string
	summary D
	listID  uint32
}

func (s store[D]) find(namespace, name string) (int, bool) {
	return slices.BinarySearchFunc(s[namespace], name, func(e entry[D], name string) int { return cmp.Compare(e.name, name) })
}

// storeSink fills a store. Any change may make room, unless looser is given: then only a removal may, or an
// update for which it is true.
func storeSink[T metav1.Object, D any](c *Cache, id sourceID, s store[D], summary func(T) D, looser func(now, before D) bool) Sink[T] {
	put := func(object T) {
		namespace := object.GetNamespace()
		next := entry[D]{object.GetName(), summary(object), c.sources[id].listID}
		grew := looser == nil
		if i, found := s.find(namespace, next.name); found {
			before := s[namespace][i].summary
			s[namespace][i] = next
			if equality.Semantic.DeepEqual(before, next.summary) {
				return
			}
			grew = grew || looser(next.summary, before)
		} else {
			s[namespace] = slices.Insert(s[namespace], i, next)
		}
		c.policyVersion++
		if grew {
			c.roomGrew()
		}
	}
	drop := func(namespace string, gone func(entry[D]) bool) {
		before := len(s[namespace])
		s[namespace] = slices.DeleteFunc(s[namespace], gone)
		if len(s[namespace]) < before {
			c.policyVersion++
			c.roomGrew()
		}
		if len(s[namespace]) == 0 {
			delete(s, namespace)
		}
	}
	remove := func(object T) {
		drop(object.GetNamespace(), func(e entry[D]) bool { return e.name == object.GetName() })
	}
	prune := func() {
		for namespace := range s {
			drop(namespace, func(e entry[D]) bool { return e.listID != c.sources[id].listID })
		}
	}
	return sink[T]{c, id, put, remove, prune}
}
