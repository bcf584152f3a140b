//go:build !linux

package nodes

import (
	"context"
	"errors"
	"net"
	"syscall"
)

// Start refuses other systems, so these are never called. They let the package and its users compile everywhere.

func routerNamespaces() *syscall.SysProcAttr { return nil }

func nodeNamespaces() *syscall.SysProcAttr { return nil }

func dialIn(context.Context, string, string, string) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}
