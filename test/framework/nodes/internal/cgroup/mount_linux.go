package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Enter makes c the root of a new cgroup namespace, mounts that at mountPoint, and leaves this process in c's System
// child. The caller must have a mount namespace of its own, and be locked to its main thread: a namespace belongs to a
// thread, and /proc/PID/ns shows the main one's.
func (c Cgroup) Enter(mountPoint string) error {
	if err := c.Add(os.Getpid()); err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("making a cgroup namespace: %w", err)
	}
	if err := c.System().Add(os.Getpid()); err != nil {
		return err
	}
	if err := c.Delegate(); err != nil {
		return err
	}
	if c.Version == 2 {
		// The options of a hierarchy, such as nsdelegate, are changed only by a mount in the first cgroup namespace.
		return mount("cgroup2", mountPoint, "")
	}
	if err := mount("tmpfs", mountPoint, ""); err != nil {
		return err
	}
	for _, dir := range c.Dirs {
		options := strings.Join(dir.Controllers, ",")
		name := strings.TrimPrefix(options, "name=")
		if err := mount("cgroup", filepath.Join(mountPoint, name), options); err != nil {
			return err
		}
		if len(dir.Controllers) == 1 {
			continue
		}
		for _, controller := range dir.Controllers {
			if err := os.Symlink(name, filepath.Join(mountPoint, controller)); err != nil {
				return err
			}
		}
	}
	return nil
}

func mount(kind, target, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(kind, target, kind, 0, options); err != nil {
		return fmt.Errorf("mounting %s at %s: %w", kind, target, err)
	}
	return nil
}
