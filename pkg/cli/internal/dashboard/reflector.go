package dashboard

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// rowSink is the store of a client-go Reflector for one kind, in one namespace or in all. It keeps rows instead of
// objects, which an informer's cache would also have to hold.
type rowSink struct {
	kind      kind
	namespace string
	store     *store
	loaded    func()
	listed    bool
}

func (s *rowSink) runReflector(ctx context.Context, api rest.Interface) {
	defer s.loaded()
	topic := s.kind.in(s.namespace)
	requests := cache.NewListWatchFromClient(api, s.kind.resource(), s.namespace, fields.Everything())
	reflector := cache.NewReflector(&cache.ListWatch{
		ListWithContextFunc: requests.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := requests.WatchWithContext(ctx, options)
			if err == nil {
				s.store.setNotice(topic, nil)
			}
			return events, err
		},
	}, s.kind.newObject(), s, 0)

	wait.UntilWithContext(ctx, func(ctx context.Context) {
		s.listed = false
		switch err := reflector.ListAndWatchWithContext(ctx); {
		case err == nil || ctx.Err() != nil:
			return
		case apierrors.IsForbidden(err) && s.listed:
			s.store.setNotice(topic, &notice{Text: fmt.Sprintf("You may not watch %s, so they are read every %s.", topic, retryInterval)})
		case apierrors.IsForbidden(err):
			s.store.replace(s.kind.section, s.prefix(), nil)
			s.store.setNotice(topic, &notice{Text: fmt.Sprintf("You may not read %s, so they are left out.", topic)})
		case apierrors.IsNotFound(err) && s.kind.section == sectionApplications:
			// A host that an earlier release installed has none, so nothing is missing from the page.
			s.store.replace(s.kind.section, s.prefix(), nil)
			s.store.setNotice(topic, nil)
		default:
			s.store.setNotice(topic, &notice{Stale: true, Text: fmt.Sprintf("Cannot read %s: %s.", topic, asProblem(err).Detail)})
		}
		s.loaded()
	}, retryInterval)
}

// prefix starts the key of each of the source's rows.
func (s *rowSink) prefix() string {
	if s.namespace == "" {
		return s.kind.name + "/"
	}
	return rowKey(s.kind.name, s.namespace, "")
}

func (s *rowSink) key(item any) string {
	object := item.(client.Object)
	return rowKey(s.kind.name, object.GetNamespace(), object.GetName())
}

func (s *rowSink) Add(item any) error { return s.Update(item) }

func (s *rowSink) Update(item any) error {
	s.store.set(s.kind.section, s.key(item), rowOf(item))
	return nil
}

func (s *rowSink) Delete(item any) error {
	s.store.set(s.kind.section, s.key(item), nil)
	return nil
}

func (s *rowSink) Replace(items []any, _ string) error {
	fresh := make(map[string]json.RawMessage, len(items))
	for _, item := range items {
		fresh[s.key(item)] = rowOf(item)
	}
	s.store.replace(s.kind.section, s.prefix(), fresh)
	s.listed = true
	s.loaded()
	return nil
}

func (*rowSink) Resync() error { return nil }
