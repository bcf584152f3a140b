// Package requirements knows what real nodes need of the machine. It imports no Kubernetes client, so that a machine
// that lacks something is told before a long build.
package requirements

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// systemPrograms come from the machine, each from the package that is named.
var systemPrograms = []struct{ name, from string }{
	{"ip", "iproute2"}, {"nft", "nftables"}, {"nsenter", "util-linux"}, {"setpriv", "util-linux"},
}

// SystemDirs are often missing from PATH under sudo or in CI.
var SystemDirs = []string{"/usr/sbin", "/sbin"}

// Check says in one line why this machine cannot run real nodes, if it cannot.
func Check() error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errors.New("real nodes need Linux and root")
	}
	for _, program := range systemPrograms {
		if _, err := exec.LookPath(Find(program.name)); err != nil {
			return fmt.Errorf("real nodes need the program %s: install %s", program.name, program.from)
		}
	}
	return nil
}

// Find returns the path of a program in SystemDirs, or else its bare name.
func Find(name string) string {
	for _, dir := range SystemDirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return name
}
