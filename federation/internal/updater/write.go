package updater

import (
	"context"

	"k8s.io/client-go/rest"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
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
	w.Member.Objects.RecordWrite(w.Key, w.Condition, result)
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

func (t target) Read() (*protocol.Object, error) { return t.write.digest(t.write.read(t.ctx)) }

// on aims a request at the write's object.
func (w *Write) on(request *rest.Request) *rest.Request {
	return request.Namespace(w.Key.Namespace).Resource(w.kind().NativeResource().Resource).Name(w.Key.Name)
}

func (w *Write) apps() rest.Interface { return w.Member.Connection.Kube.AppsV1().RESTClient() }

func (w *Write) do(ctx context.Context, request *rest.Request) (kinds.Native, error) {
	native := w.kind().NewNative()
	return native, w.on(request).Do(ctx).Into(native)
}

func (w *Write) read(ctx context.Context) (kinds.Native, error) { return w.do(ctx, w.apps().Get()) }

func (w *Write) kind() *kinds.Kind { return kinds.OfNative(w.Key.Kind) }

func (w *Write) digest(native kinds.Native, err error) (*protocol.Object, error) {
	if err != nil {
		return nil, err
	}
	return cluster.Summarize(w.kind(), native), nil
}
