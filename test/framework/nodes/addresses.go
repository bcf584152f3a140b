package nodes

import "net/netip"

const maxClusters, maxNodes = 100, 64

// routerAddress is every node's gateway, and the address from which tests call.
var routerAddress = netip.MustParseAddr("10.0.0.1")

// addressPlan is a cluster's index in its fleet. All addresses of the first cluster are in 10.100.0.0/16, those of the
// second in 10.101.0.0/16, and so on.
type addressPlan int

func (p addressPlan) address(third, fourth int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(100 + p), byte(third), byte(fourth)})
}

func (p addressPlan) all() netip.Prefix      { return netip.PrefixFrom(p.address(0, 0), 16) }
func (p addressPlan) node(i int) netip.Addr  { return p.address(0, 1+i) }
func (p addressPlan) pods() netip.Prefix     { return netip.PrefixFrom(p.address(64, 0), 18) }
func (p addressPlan) services() netip.Prefix { return netip.PrefixFrom(p.address(128, 0), 20) }
func (p addressPlan) apiService() netip.Addr { return p.services().Addr().Next() }

func (p addressPlan) podsOfNode(i int) netip.Prefix { return netip.PrefixFrom(p.address(64+i, 0), 24) }
