package dependency

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// sourceSink queues the items whose object on the host has changed.
type sourceSink[T metav1.Object] struct {
	keeper  *Keeper
	kind    schema.GroupKind
	listing int
}

func (s *sourceSink[T]) Put(object T) { s.seen(object, object.GetResourceVersion()) }

func (s *sourceSink[T]) Remove(object T) { s.seen(object, "gone") }

func (s *sourceSink[T]) seen(object T, version string) {
	s.keeper.mu.Lock()
	defer s.keeper.mu.Unlock()
	at := address{object.GetNamespace(), ref{s.kind, object.GetName()}}
	for _, post := range s.keeper.outposts {
		if it := post.item(at); it != nil {
			it.listing = s.listing
			if it.sourceVersion != version {
				post.queue.Add(at)
			}
		}
	}
}

func (s *sourceSink[T]) Relist() (done func()) {
	s.listing++
	return func() {
		s.keeper.mu.Lock()
		defer s.keeper.mu.Unlock()
		for _, post := range s.keeper.outposts {
			s.queueUnlisted(post)
		}
	}
}

// queueUnlisted queues the items that the last list did not show, whose object may have been deleted unseen.
func (s *sourceSink[T]) queueUnlisted(post *outpost) {
	for namespace, bays := range post.bays {
		b := bays[s.kind]
		if b == nil {
			continue
		}
		for name, it := range b.items {
			if it.listing != s.listing {
				post.queue.Add(address{namespace, ref{s.kind, name}})
			}
		}
	}
}

// serviceSink also keeps the index of selectors.
type serviceSink struct {
	sourceSink[*corev1.Service]
	unseen sets.Set[types.NamespacedName]
}

func (s *serviceSink) Put(service *corev1.Service) {
	s.index(types.NamespacedName{Namespace: service.Namespace, Name: service.Name}, selectorOf(service.Spec.Selector))
	s.sourceSink.Put(service)
}

func (s *serviceSink) Remove(service *corev1.Service) {
	s.index(types.NamespacedName{Namespace: service.Namespace, Name: service.Name}, nil)
	s.sourceSink.Remove(service)
}

func (s *serviceSink) Relist() (done func()) {
	s.keeper.mu.Lock()
	s.unseen = sets.KeySet(s.keeper.services.services)
	s.keeper.mu.Unlock()
	sourcesDone := s.sourceSink.Relist()
	return func() {
		for service := range s.unseen {
			s.index(service, nil)
		}
		sourcesDone()
	}
}

func (s *serviceSink) index(service types.NamespacedName, now selector) {
	k := s.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	s.unseen.Delete(service)
	old := k.services.set(service, now)
	if maps.Equal(old, now) {
		return
	}
	for _, d := range k.declarations[service.Namespace] {
		for _, r := range d.requests {
			if slices.ContainsFunc(r.revisions, func(rev revision) bool { return old.selects(rev.labels) != now.selects(rev.labels) }) {
				r.invalidate()
			}
		}
	}
}
