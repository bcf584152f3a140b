package nodes

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

func routerNamespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
}

// nodeNamespaces leaves out the cgroup namespace, which nodeinit makes once it is in the node's cgroup.
func nodeNamespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC}
}

// dialIn connects from the network namespace at path. A socket stays in the namespace of the thread that made it.
func dialIn(ctx context.Context, path, network, address string) (net.Conn, error) {
	target, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer target.Close()

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	defer own.Close()
	if err := unix.Setns(int(target.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	defer func() {
		if err := unix.Setns(int(own.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(errors.Join(errors.New("a thread cannot leave the fleet's network"), err))
		}
	}()
	return new(net.Dialer).DialContext(ctx, network, address)
}
