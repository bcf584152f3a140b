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

// source follows one kind in one namespace, or in all. It is its reflector's store, and keeps rows in place of objects.
type source struct {
	kind      kind
	namespace string
	board     *board
	loaded    func()
	listed    bool
}

func (s *source) follow(ctx context.Context, api rest.Interface) {
	defer s.loaded()
	topic := s.kind.in(s.namespace)
	requests := cache.NewListWatchFromClient(api, s.kind.resource(), s.namespace, fields.Everything())
	reflector := cache.NewReflector(&cache.ListWatch{
		ListWithContextFunc: requests.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := requests.WatchWithContext(ctx, options)
			if err == nil {
				s.board.setNotice(topic, nil)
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
			s.board.setNotice(topic, &notice{Text: fmt.Sprintf("You may not watch %s, so they are read every %s.", topic, retryAfter)})
		case apierrors.IsForbidden(err):
			s.board.replace(s.kind.section, s.prefix(), nil)
			s.board.setNotice(topic, &notice{Text: fmt.Sprintf("You may not read %s, so they are left out.", topic)})
		default:
			s.board.setNotice(topic, &notice{Stale: true, Text: fmt.Sprintf("Cannot read %s: %s.", topic, asProblem(err).Detail)})
		}
		s.loaded()
	}, retryAfter)
}

// prefix starts the key of each of the source's rows.
func (s *source) prefix() string {
	if s.namespace == "" {
		return s.kind.name + "/"
	}
	return rowKey(s.kind.name, s.namespace, "")
}

func (s *source) key(item any) string {
	object := item.(client.Object)
	return rowKey(s.kind.name, object.GetNamespace(), object.GetName())
}

func (s *source) Add(item any) error { return s.Update(item) }

func (s *source) Update(item any) error {
	s.board.set(s.kind.section, s.key(item), rowOf(item))
	return nil
}

func (s *source) Delete(item any) error {
	s.board.set(s.kind.section, s.key(item), nil)
	return nil
}

func (s *source) Replace(items []any, _ string) error {
	fresh := make(map[string]json.RawMessage, len(items))
	for _, item := range items {
		fresh[s.key(item)] = rowOf(item)
	}
	s.board.replace(s.kind.section, s.prefix(), fresh)
	s.listed = true
	s.loaded()
	return nil
}

func (*source) Resync() error { return nil }
