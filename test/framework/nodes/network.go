package nodes

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"

	"shoal.dev/shoal/test/framework/nodes/requirements"
	"shoal.dev/shoal/test/framework/process"
)

func (f *Fleet) startRouter(ctx context.Context) (err error) {
	cmd := exec.Command("sleep", "infinity")
	cmd.SysProcAttr = routerNamespaces()
	if f.router, err = f.RunCommand("router", cmd); err != nil {
		return err
	}
	if _, err := output(f.Command(ctx, "sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward")); err != nil {
		return err
	}
	return configureNetwork(ctx, f.router, "link set lo up", fmt.Sprintf("address add %s dev lo", routerAddress))
}

// Command returns a command that runs in the fleet's network, and sees the machine's files.
func (f *Fleet) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	return commandInNetwork(ctx, f.router, program, args...)
}

// Dial connects to an IP address and port in the fleet's network. It fits http.Transport.DialContext.
func (f *Fleet) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	// A name would be looked up by another thread, in the machine's network.
	if _, err := netip.ParseAddrPort(address); err != nil {
		return nil, fmt.Errorf("the fleet's network has no names: %w", err)
	}
	return dialIn(ctx, networkOf(f.router), network, address)
}

// Disconnect drops all packets between two clusters, silently. Tests and other clusters still reach both.
func (c *Cluster) Disconnect(ctx context.Context, other *Cluster) error {
	return c.changeRules(ctx, "add", other)
}

// Reconnect undoes Disconnect.
func (c *Cluster) Reconnect(ctx context.Context, other *Cluster) error {
	return c.changeRules(ctx, "delete", other)
}

func (c *Cluster) changeRules(ctx context.Context, verb string, other *Cluster) error {
	const rule = "rule %s from %s to %s blackhole"
	here, there := c.addresses.all(), other.addresses.all()
	return configureNetwork(ctx, c.fleet.router, fmt.Sprintf(rule, verb, here, there), fmt.Sprintf(rule, verb, there, here))
}

// link is the name of the router's end of the node's link.
func (n *Node) link() string { return fmt.Sprintf("n%x", n.Address.AsSlice()) }

func (n *Node) plugIn(ctx context.Context) error {
	routes := []string{
		fmt.Sprintf("link add %s up type veth peer name eth0 netns %d", n.link(), n.init.PID()),
		fmt.Sprintf("address add %s peer %s dev %s", routerAddress, n.Address, n.link()),
		fmt.Sprintf("route add %s via %s", n.podRange, n.Address),
	}
	if n.runsControlPlane() {
		routes = append(routes, fmt.Sprintf("route add %s via %s", n.cluster.addresses.services(), n.Address))
	}
	if err := configureNetwork(ctx, n.fleet.router, routes...); err != nil {
		return err
	}
	return configureNetwork(ctx, n.init, "link set lo up", "link set eth0 up",
		fmt.Sprintf("address add %s peer %s dev eth0", n.Address, routerAddress), fmt.Sprintf("route add default via %s", routerAddress))
}

// unplug removes the node's link, and with it the routes to the node.
func (n *Node) unplug(ctx context.Context) error {
	return configureNetwork(ctx, n.fleet.router, "link delete "+n.link())
}

// configureNetwork runs commands of ip(8) in the network namespace of owner.
func configureNetwork(ctx context.Context, owner *process.Process, commands ...string) error {
	cmd := commandInNetwork(ctx, owner, requirements.Find("ip"), "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if _, err := output(cmd); err != nil {
		return fmt.Errorf("%q: %w", commands, err)
	}
	return nil
}

func commandInNetwork(ctx context.Context, owner *process.Process, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "nsenter", append([]string{"--net=" + networkOf(owner), program}, args...)...)
	cmd.Env = append(os.Environ(), "NO_PROXY=*", "no_proxy=*") // the machine's proxy cannot be reached from there
	return cmd
}

// networkOf returns the path of a process's network namespace. Once the process has ended it returns a path that does
// not exist, because its PID may come to be that of a process in the machine's own network.
func networkOf(p *process.Process) string {
	select {
	case <-p.Done():
		return "/proc/ended/ns/net"
	default:
		return fmt.Sprintf("/proc/%d/ns/net", p.PID())
	}
}
