package nodes

import (
	"context"
	"net"
	"net/netip"
)

const dnsPort = 53

// dnsAddress is where the cluster's CoreDNS listens. It is a program of the first node, so that tests see no pod but
// their own.
func (c *Cluster) dnsAddress() netip.Addr { return c.Nodes[0].Address }

// checkDNS returns an error until CoreDNS has read the cluster's Services.
func (c *Cluster) checkDNS(ctx context.Context) error {
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return c.fleet.Dial(ctx, network, netip.AddrPortFrom(c.dnsAddress(), dnsPort).String())
	}}
	_, err := resolver.LookupNetIP(ctx, "ip4", "kubernetes.default.svc.cluster.local.")
	return err
}
