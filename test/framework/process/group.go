// Package process runs the programs of a test fleet, and ends them however the process that started them ends.
package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// keepVariable names the environment variable that keeps a group's folder after the group has ended.
const keepVariable = "SHOAL_SANDBOX_KEEP"

// Group is a set of programs with a temporary folder.
type Group struct {
	// Dir holds the logs and kubeconfigs.
	Dir string

	// The reaper is a shell that leads the programs' process group. When its input closes, as it does however this
	// process ends, it removes Dir and kills that process group.
	reaper      *exec.Cmd
	reaperInput io.Closer

	mu       sync.Mutex
	stopped  bool
	cleanups []func()
}

// The kernel sends SIGHUP to an orphaned process group that has a stopped process. A dying program may yet write a
// file, so the folder's removal is tried twice.
const reaperScript = `trap '' HUP; read -r _
[ ! -x "$1/$2" ] || "$1/$2"
[ -n "$3" ] || rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }
kill -s KILL -- -$$`

const exitScript = "on-exit.sh"

// NewGroup makes a temporary folder whose name begins with prefix.
func NewGroup(prefix string) (*Group, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, err
	}
	g := &Group{Dir: dir, reaper: exec.Command("/bin/sh", "-c", reaperScript, "reaper", dir, exitScript, os.Getenv(keepVariable))}
	g.reaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if g.reaperInput, err = g.reaper.StdinPipe(); err == nil {
		err = g.reaper.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return g, nil
}

// SetExitScript has a shell script run in Dir when the group ends, even if this process is killed.
func (g *Group) SetExitScript(script string) error {
	return os.WriteFile(g.Path(exitScript), []byte("#!/bin/sh\ncd \"${0%/*}\" || exit\n"+script+"\n"), 0o700)
}

// Path returns the path of a file in Dir.
func (g *Group) Path(name ...string) string {
	return filepath.Join(g.Dir, filepath.Join(name...))
}

// OnStop has Stop call cleanup, or calls it now if the group has stopped.
func (g *Group) OnStop(cleanup func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped {
		cleanup()
		return
	}
	g.cleanups = append(g.cleanups, cleanup)
}

// Stop ends every process of the group and removes its folder. It may be called again.
func (g *Group) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped {
		return
	}
	g.stopped = true
	for _, cleanup := range slices.Backward(g.cleanups) {
		cleanup()
	}
	_ = g.reaperInput.Close()
	_ = g.reaper.Wait() // it dies of its own signal
}
