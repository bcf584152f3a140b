package sandbox

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
)

// StartProxy starts an HTTP proxy, as a bastion would run one. It returns its URL, and the link that leads to it.
func (f *Fleet) StartProxy() (url string, link *Link, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	f.serveProxy(listener)
	address, err := f.FreeAddress()
	if err != nil {
		return "", nil, err
	}
	if link, err = newLink(address, listener.Addr().String()); err != nil {
		return "", nil, err
	}
	f.OnStop(link.close)
	return "http://" + address, link, nil
}

func (f *Fleet) serveProxy(listener net.Listener) {
	server := &http.Server{Handler: http.HandlerFunc(connectToLoopback)}
	go func() { _ = server.Serve(listener) }()
	f.OnStop(func() { _ = server.Close() })
}

// connectToLoopback serves CONNECT. It resolves no name, and refuses any other address than this machine's.
func connectToLoopback(w http.ResponseWriter, r *http.Request) {
	host, port, _ := strings.Cut(r.RequestURI, ":")
	if r.Method != http.MethodConnect || host != "127.0.0.1" && host != "localhost" {
		http.Error(w, "only CONNECT to loopback", http.StatusForbidden)
		return
	}
	server, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// serviceRoutingFlag keeps an API server from leaving loopback when it calls a Service, as for a webhook. Usually it
// looks up the Service's endpoints, which finds none. That fails for an ExternalName, which is the only Service that
// can lead to loopback, so a cluster with aggregated APIs sends such calls through a proxy instead.
func (c *Cluster) serviceRoutingFlag() (string, error) {
	if !c.options.AggregatedAPIs {
		return "--enable-aggregator-routing", nil
	}
	socket, file := c.path("egress"), c.path("egress.yaml")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return "", err
	}
	c.fleet.serveProxy(listener)
	return "--egress-selector-config-file=" + file, os.WriteFile(file, fmt.Appendf(nil, `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections: [{name: cluster, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}}]
`, socket), 0o600)
}
