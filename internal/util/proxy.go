package util

import (
	"cmp"
	"net"
	"net/url"
)

// proxyPorts holds the default port of each scheme that a kubeconfig's proxy-url may have.
var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080"}

// ParseProxy reads a proxy-url, which is nil if it is empty. It returns no error, because that would quote a password.
func ParseProxy(text string) (proxy *url.URL, valid bool) {
	proxy, err := url.Parse(text)
	if err != nil || proxy.Hostname() == "" || proxyPorts[proxy.Scheme] == "" {
		return nil, text == ""
	}
	return proxy, true
}

// ProxyAddress returns a proxy's HOST:PORT.
func ProxyAddress(proxy *url.URL) string {
	return net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), proxyPorts[proxy.Scheme]))
}
