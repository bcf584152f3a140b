//go:build !linux

package process

import "syscall"

// dieWithParent leaves it to the reaper: only Linux has a signal for a parent's death.
func dieWithParent(*syscall.SysProcAttr) {}
