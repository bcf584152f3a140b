package join

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"

	"shoal.dev/shoal/pkg/cli/internal/install"
)

// isLoopback reports whether a server's address refers to the caller's own machine.
func isLoopback(server string) bool {
	address, err := url.Parse(server)
	if err != nil {
		return false
	}
	name := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	if ip := net.ParseIP(name); ip != nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return name == "localhost" || strings.HasSuffix(name, ".localhost")
}

// checkLoopback refuses a loopback address where the controller surely runs on another machine, and warns where it may.
func (h Host) checkLoopback(ctx context.Context, server string) error {
	if !isLoopback(server) {
		return nil
	}
	image, err := install.ControllerImage(ctx, h.Client)
	if err != nil {
		return err
	}
	return h.validateLoopback(server, image != "")
}

func (h Host) validateLoopback(server string, inPod bool) error {
	const (
		problem = "the member's address %s is loopback, which the host's pods cannot reach"
		fix     = "Give one that they can with --member-server, or pass --allow-loopback if the controller runs outside a pod"
	)
	switch hostIsLocal := isLoopback(h.Address); {
	case inPod && !hostIsLocal:
		return fmt.Errorf(problem+"\n"+fix, server)
	case inPod || !hostIsLocal:
		h.Warnf(problem+". "+fix, server)
	}
	return nil
}
