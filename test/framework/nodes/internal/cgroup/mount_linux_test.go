package cgroup

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"
)

// enterVariable turns the test binary into a process that enters the v2 cgroup that it names.
const enterVariable = "SHOAL_TEST_ENTER_CGROUP"

func init() {
	dir := os.Getenv(enterVariable)
	if dir == "" {
		return
	}
	runtime.LockOSThread()
	if err := (Cgroup{Version: 2, Dirs: []Dir{{Path: dir}}}).Enter(os.Args[1]); err != nil {
		panic(err)
	}
	fmt.Println("entered")
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// A machine with cgroup v1 has a v2 hierarchy too, without controllers. That is enough for all but the limits.
func TestLifeOfAV2Cgroup(t *testing.T) {
	if os.Getenv("SHOAL_TEST_NODES") == "" {
		t.Skip("needs root: run make test-nodes")
	}
	g := NewWithT(t)
	self, err := procfs.Self()
	g.Expect(err).NotTo(HaveOccurred())
	own, err := self.Cgroups()
	g.Expect(err).NotTo(HaveOccurred())
	mounts, err := self.MountInfo()
	g.Expect(err).NotTo(HaveOccurred())
	parent, err := findParent(slices.DeleteFunc(own, func(c procfs.Cgroup) bool { return c.HierarchyID != 0 }), mounts, nil)
	if err != nil {
		t.Skip("this machine has no v2 hierarchy: ", err)
	}
	node := parent.Child(fmt.Sprint("shoal-test-", os.Getpid()))
	g.Expect(node.Create()).To(Succeed())
	defer func() { g.Expect(node.Remove(t.Context())).To(Succeed()) }()

	mountPoint := t.TempDir()
	cmd := exec.Command(os.Args[0], mountPoint)
	cmd.Env, cmd.Stderr = append(os.Environ(), enterVariable+"="+node.Dirs[0].Path), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	input, err := cmd.StdinPipe()
	g.Expect(err).NotTo(HaveOccurred())
	defer input.Close()
	output, err := cmd.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cmd.Start()).To(Succeed())
	g.Expect(bufio.NewReader(output).ReadString('\n')).To(Equal("entered\n"))

	// The process sees the node's cgroup as the root, which is empty, so that it can pass controllers on.
	seen := fmt.Sprintf("/proc/%d/root%s", cmd.Process.Pid, mountPoint)
	g.Expect(readFields(filepath.Join(seen, "cgroup.procs"))).To(BeEmpty())
	g.Expect(readFields(filepath.Join(seen, systemLeaf, "cgroup.procs"))).To(ConsistOf(fmt.Sprint(cmd.Process.Pid)))
	g.Expect(os.Mkdir(filepath.Join(seen, "kubepods"), 0o755)).To(Succeed())
	g.Expect(node.Child("kubepods").Dirs[0].Path).To(BeADirectory())

	g.Expect(node.Remove(t.Context())).To(Succeed())
	g.Expect(cmd.Wait()).To(MatchError("signal: killed"))
	g.Expect(node.Dirs[0].Path).NotTo(BeADirectory())
}
