package sandbox

import "syscall"

// dieWithParent covers the case that the reaper is killed too.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
