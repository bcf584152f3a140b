// Package dashboard serves the web page and the REST API of `shoal dashboard`, with the caller's rights on the host.
package dashboard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation"
)

// Options says which host to show, and where to listen.
type Options struct {
	Config *rest.Config
	Client client.Client
	// HostName is what the page calls the host.
	HostName string
	// Namespaces limits what is shown and served. Without any, that is all that the caller may read.
	Namespaces []string
	// OwnNamespace is tried for a caller who may read neither all namespaces nor their list.
	OwnNamespace string
	// ObserveOptions say how the members are read for a plan.
	ObserveOptions federation.ObserveOptions
	// Port is on 127.0.0.1. Zero takes a free one.
	Port int
}

// Server is a dashboard whose port is open. It handles requests once Serve is called.
type Server struct {
	listener net.Listener
	token    string
	host     client.Client
	scope    scope
	store    *store
	watcher  *watcher
	planner  *planner
}

// Listen checks that the host answers and has Shoal, finds out what the caller may read, and opens the port.
func Listen(ctx context.Context, options Options) (*Server, error) {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	scope, err := findScope(ctx, options)
	if err != nil {
		return nil, err
	}
	store := newStore(options.HostName, scope.namespaces)
	store.setNotice(topicScope, scope.notice())
	watcher, err := newWatcher(options, scope, store)
	if err != nil {
		return nil, err
	}
	server, err := listen(options.Port, store)
	if err != nil {
		return nil, err
	}
	server.host = options.Client
	server.scope = scope
	server.watcher = watcher
	server.planner = newPlanner(options)
	return server, nil
}

func listen(port int, store *store) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("port %d is in use\nChoose another with --port, or leave it out to take a free one", port)
	} else if err != nil {
		return nil, err
	}
	return &Server{listener: listener, token: rand.Text(), store: store}, nil
}

// Origin is the server's address without the token.
func (s *Server) Origin() string { return "http://" + s.listener.Addr().String() }

// URL is the page's address. The token is in its fragment, which a browser sends to nobody.
func (s *Server) URL() string { return s.Origin() + "/#token=" + s.token }

// Limitation says why not all namespaces are shown, unless that was asked for.
func (s *Server) Limitation() string { return s.scope.limitation }

// Serve watches the host and handles requests until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go s.planner.run(ctx)
	go s.watcher.run(ctx)
	return s.serveHTTP(ctx)
}

func (s *Server) serveHTTP(ctx context.Context) error {
	server := &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: 10 * time.Second,
		MaxHeaderBytes:    64 << 10,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
