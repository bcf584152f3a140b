package updater

import (
	"context"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/rest"

	"shoal.dev/shoal/federation/internal/member"
	"shoal.dev/shoal/internal/protocol"
)

func (w *Write) run() protocol.Result {
	connection := w.Member.Connection.Context()
	if connection.Err() != nil {
		return protocol.Result{Outcome: protocol.Stale}
	}
	ctx, cancel := context.WithTimeout(connection, writeTimeout)
	defer cancel()
	result := w.Try(target{ctx, w})
	w.Member.Objects.Learn(w.Key, w.Condition, result)
	return result
}

// target is a write's object, for as long as its context lasts.
type target struct {
	ctx   context.Context
	write *Write
}

func (t target) Write(resourceVersion string) (*protocol.Object, error) {
	return t.write.Action.attempt(t.ctx, t.write, resourceVersion)
}

func (t target) Read() (*protocol.Object, error) { return digest(t.write.read(t.ctx)) }

// on aims a request at the write's object.
func (w *Write) on(request *rest.Request) *rest.Request {
	return request.Namespace(w.Key.Namespace).Resource(strings.ToLower(w.Key.Kind) + "s").Name(w.Key.Name)
}

func (w *Write) apps() rest.Interface { return w.Member.Connection.Kube.AppsV1().RESTClient() }

func (w *Write) do(ctx context.Context, request *rest.Request) (member.Native, error) {
	var native member.Native
	switch w.Key.Kind {
	case member.Deployment:
		native = &appsv1.Deployment{}
	case member.ReplicaSet:
		native = &appsv1.ReplicaSet{}
	default:
		native = &appsv1.StatefulSet{}
	}
	return native, w.on(request).Do(ctx).Into(native)
}

func (w *Write) read(ctx context.Context) (member.Native, error) { return w.do(ctx, w.apps().Get()) }

func digest(native member.Native, err error) (*protocol.Object, error) {
	if err != nil {
		return nil, err
	}
	return member.Digest(native), nil
}
