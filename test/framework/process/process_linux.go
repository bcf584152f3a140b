package process

import "syscall"

// dieWithParent covers the case that the reaper is killed too.
func dieWithParent(attributes *syscall.SysProcAttr) {
	attributes.Pdeathsig = syscall.SIGKILL
	if attributes.Cloneflags&syscall.CLONE_NEWPID != 0 {
		attributes.Pgid = 0 // the reaper's process group has no number in a new PID namespace
	}
}
