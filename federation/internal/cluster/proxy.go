package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"shoal.dev/shoal/internal/util"
)

const proxyDialTimeout = 2 * time.Second

// proxyError is a failure to reach the member's proxy. It holds no URL, because that may have a password.
type proxyError struct{ address, cause string }

func (e proxyError) Error() string {
	return fmt.Sprintf("cannot use the proxy %s (%s); start it, or correct it with shoal join --member-proxy-url", e.address, e.cause)
}

// proxyOf returns the proxy that the kubeconfig or the environment names for a member, or nil.
func proxyOf(config *rest.Config) *url.URL {
	server, err := url.Parse(config.Host)
	if err != nil {
		return nil
	}
	choose := config.Proxy
	if choose == nil {
		choose = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	proxy, _ := choose(&http.Request{URL: server}) // The same error fails every request.
	return proxy
}

// blameProxy replaces the error of an unanswered request if the proxy is at fault. It dials the proxy, because a
// timeout does not say how far the request got.
func (c *Connection) blameProxy(err error) error {
	proxy := proxyOf(c.Config)
	if proxy == nil {
		return err
	}
	address := util.ProxyAddress(proxy)
	// net/http gives a proxy's refusals no type.
	if text := err.Error(); strings.Contains(text, http.StatusText(http.StatusProxyAuthRequired)) || strings.Contains(text, "authentication failed") {
		return proxyError{address, "it refuses the credentials"}
	}
	ctx, cancel := context.WithTimeout(c.ctx, proxyDialTimeout)
	defer cancel()
	conn, dialErr := new(net.Dialer).DialContext(ctx, "tcp", address)
	if failed, ok := errors.AsType[*net.OpError](dialErr); ok {
		return proxyError{address, strings.TrimPrefix(failed.Err.Error(), "connect: ")}
	}
	if conn != nil {
		_ = conn.Close()
	}
	return err
}
