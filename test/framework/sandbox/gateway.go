package sandbox

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// Gateway is a layer-7 proxy before a cluster's Link, as Rancher and Teleport have one. It has the API server's
// certificate, and passes each request on with its own credentials.
type Gateway struct {
	URL     string
	forward *httputil.ReverseProxy

	mu      sync.Mutex
	answer  func(*http.Request) (code int)
	watches map[*gatewayWatch]struct{}
	lists   map[string]int
}

// gatewayWatch is the answer to one watch, on its way through a Gateway.
type gatewayWatch struct {
	http.ResponseWriter
	resource string
	reset    context.CancelFunc
	stopped  atomic.Bool
}

func (w *gatewayWatch) Write(data []byte) (int, error) {
	if w.stopped.Load() {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

func (w *gatewayWatch) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// StartGateway starts a gateway that ends with the fleet.
func (c *Cluster) StartGateway() (*Gateway, error) {
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.LinkConfig))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	silent := log.New(io.Discard, "", 0)
	g := &Gateway{URL: "https://" + listener.Addr().String(), watches: map[*gatewayWatch]struct{}{}, lists: map[string]int{},
		forward: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: c.Link.address})}
	g.forward.Transport, g.forward.FlushInterval, g.forward.ErrorLog = transport, -1, silent
	server := &http.Server{Handler: http.HandlerFunc(g.serve), ErrorLog: silent}
	go func() { _ = server.ServeTLS(listener, c.fleet.credentials.CertFile, c.fleet.credentials.KeyFile) }()
	c.fleet.OnStop(func() { _ = server.Close() })
	return g, nil
}

// Answer has the gateway itself answer new requests, in plain text, with the code that a function gives. A request for
// which it gives 0 is passed on.
func (g *Gateway) Answer(code func(*http.Request) int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.answer = code
}

// StopWatches stops forwarding the open watches of a resource, such as "pods", and leaves them open. It returns their count.
func (g *Gateway) StopWatches(resource string) int {
	return g.eachWatch(resource, func(w *gatewayWatch) { w.stopped.Store(true) })
}

// ResetWatches resets the streams of the open watches of a resource, and returns their count.
func (g *Gateway) ResetWatches(resource string) int {
	return g.eachWatch(resource, func(w *gatewayWatch) { w.reset() })
}

// Heal ends Answer, and resets the watches that were stopped.
func (g *Gateway) Heal() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.answer = nil
	for w := range g.watches {
		if w.stopped.Load() {
			w.reset()
		}
	}
}

// Lists counts the lists of a resource that have been started through the gateway, other than those of one object.
func (g *Gateway) Lists(resource string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lists[resource]
}

func (g *Gateway) eachWatch(resource string, do func(*gatewayWatch)) (count int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for w := range g.watches {
		if w.resource == resource {
			do(w)
			count++
		}
	}
	return count
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) {
	query, resource := r.URL.Query(), path.Base(r.URL.Path)
	g.mu.Lock()
	if g.answer != nil {
		if code := g.answer(r); code != 0 {
			g.mu.Unlock()
			http.Error(w, http.StatusText(code), code)
			return
		}
	}
	if query.Has("limit") && query.Get("limit") != "1" && !query.Has("continue") {
		g.lists[resource]++
	}
	if query.Has("watch") {
		ctx, cancel := context.WithCancel(r.Context())
		watch := &gatewayWatch{ResponseWriter: w, resource: resource, reset: cancel}
		w, r, g.watches[watch] = watch, r.WithContext(ctx), struct{}{}
		defer func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			delete(g.watches, watch)
		}()
	}
	g.mu.Unlock()
	g.forward.ServeHTTP(w, r)
}
