// Package cgroup gives a node a cgroup of its own, under cgroup v1 or v2. It writes only inside the cgroups that it
// makes.
package cgroup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// systemLeaf holds a node's own programs. Under v2, a cgroup that passes controllers to its children can hold no
// process itself.
const systemLeaf = "system"

// Cgroup is one cgroup, with a folder in each hierarchy.
type Cgroup struct {
	// Version is 1 or 2.
	Version int
	// Dirs has one entry under v2.
	Dirs []Dir
}

// Dir is a cgroup's folder in one hierarchy.
type Dir struct {
	Path string
	// Controllers are those of a v1 hierarchy, such as "cpu" and "cpuacct", or "name=systemd".
	Controllers []string
}

// Child returns the cgroup of that name under c. It creates nothing.
func (c Cgroup) Child(name string) Cgroup {
	child := Cgroup{Version: c.Version, Dirs: slices.Clone(c.Dirs)}
	for i := range child.Dirs {
		child.Dirs[i].Path = filepath.Join(child.Dirs[i].Path, name)
	}
	return child
}

// System returns the child that holds a node's own programs.
func (c Cgroup) System() Cgroup { return c.Child(systemLeaf) }

// Create makes the cgroup, and its System child.
func (c Cgroup) Create() error {
	for _, dir := range slices.Concat(c.Dirs, c.System().Dirs) {
		if err := os.Mkdir(dir.Path, 0o755); err != nil {
			return err
		}
		if !slices.Contains(dir.Controllers, "cpuset") {
			continue
		}
		// A new v1 cpuset has no CPU and no memory node, and takes no process until it has.
		for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
			value, err := os.ReadFile(filepath.Join(dir.Path, "..", name))
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir.Path, name), value, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// Add moves a process into the cgroup.
func (c Cgroup) Add(pid int) error {
	for _, dir := range c.Dirs {
		if err := os.WriteFile(filepath.Join(dir.Path, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0); err != nil {
			return err
		}
	}
	return nil
}

// Delegate lets the children of a v2 cgroup use all of its controllers. The cgroup itself must hold no process.
func (c Cgroup) Delegate() error {
	if c.Version == 1 {
		return nil
	}
	dir := c.Dirs[0].Path
	controllers, err := readFields(filepath.Join(dir, "cgroup.controllers"))
	if err != nil || len(controllers) == 0 {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "cgroup.subtree_control"), []byte("+"+strings.Join(controllers, " +")), 0)
}

// Remove kills the processes in the cgroup and under it, and removes it. It succeeds if the cgroup does not exist.
func (c Cgroup) Remove(ctx context.Context) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = nil
		for _, dir := range c.Dirs {
			last = errors.Join(last, removeTree(dir.Path))
		}
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("removing a cgroup: %w", errors.Join(err, last))
	}
	return nil
}

func removeTree(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case entry.IsDir():
			err = errors.Join(err, removeTree(path))
		case entry.Name() == "freezer.state":
			// A frozen v1 process outlives SIGKILL, and runc may have died before it thawed a container.
			err = errors.Join(err, os.WriteFile(path, []byte("THAWED"), 0))
		}
	}
	pids, readErr := readFields(filepath.Join(dir, "cgroup.procs"))
	for _, field := range pids {
		// A process of another PID namespace is listed as 0, which to kill(2) means the caller's process group.
		if pid, _ := strconv.Atoi(field); pid > 0 {
			_ = syscall.Kill(pid, syscall.SIGKILL) // fails only if it has ended
		}
	}
	return errors.Join(err, readErr, os.Remove(dir))
}

func readFields(path string) ([]string, error) {
	content, err := os.ReadFile(path)
	return strings.Fields(string(content)), err
}
