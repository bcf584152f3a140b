package nodes

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"

	"shoal.dev/shoal/test/framework/nodes/internal/cgroup"
)

// roleVariable turns the test binary into the owner of a fleet.
const roleVariable = "SHOAL_NODES_TEST_OWNER"

func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) == "" {
		os.Exit(m.Run())
	}
	if err := ownFleet(context.Background()); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// ownFleet runs a pod, prints the fleet's folder, and stops the fleet when its input ends.
func ownFleet(ctx context.Context) error {
	fleet, err := Start(ctx, Options{Members: []ClusterOptions{{Name: "east"}}, Progress: os.Stderr})
	if err != nil {
		return err
	}
	defer fleet.Stop()
	for _, command := range []string{"run web --image=" + ServerImage, "wait pod/web --for=condition=Ready --timeout=1m"} {
		if _, err := fleet.Member("east").Kubectl(ctx, strings.Fields(command+" -n kube-system")...); err != nil {
			return err
		}
	}
	fmt.Println(fleet.Dir)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func TestNodes(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Real nodes")
}

var _ = DescribeTable("A fleet that cannot start says why",
	func(ctx context.Context, options Options, want string) {
		Expect(Start(ctx, options)).Error().To(MatchError(ContainSubstring(want)))
	},
	Entry("no cluster", Options{}, "needs a host or a member"),
	Entry("a name used twice", Options{Host: ClusterOptions{Name: "a"}, Members: []ClusterOptions{{Name: "a"}}}, `two clusters are named "a"`),
	Entry("too many nodes", Options{Members: []ClusterOptions{{Name: "a", Nodes: 65}}}, "100 clusters of 64 nodes"),
)

var _ = Describe("A fleet's owner", func() {
	var owner *exec.Cmd
	BeforeEach(func() {
		if os.Getenv("SHOAL_TEST_NODES") == "" {
			Skip("needs root: run make test-nodes")
		}
		owner = exec.Command("/proc/self/exe")
		owner.Env, owner.Stderr = append(os.Environ(), roleVariable+"=1", "SHOAL_SANDBOX_KEEP="), GinkgoWriter
	})

	It("is told in one line that it needs root", func() {
		const nobody = 65534
		owner.Dir, owner.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		out, err := owner.Output()
		Expect(err).To(MatchError("exit status 1"))
		Expect(string(out)).To(Equal("real nodes need Linux and root\n"))
	})

	DescribeTable("leaves no process, mount, cgroup, link or setting behind", func(end func(input io.Closer) error) {
		before := machineState()
		input, err := owner.StdinPipe()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { _ = input.Close() })
		output, err := owner.StdoutPipe()
		Expect(err).NotTo(HaveOccurred())
		Expect(owner.Start()).To(Succeed())
		line, err := bufio.NewReader(output).ReadString('\n')
		Expect(err).NotTo(HaveOccurred())
		dir := strings.TrimSpace(line)
		Expect(dir).To(BeADirectory())

		started := descendants(owner.Process.Pid)
		Expect(running(started)).To(ContainElements("nodeinit", "kubelet", "containerd", "kube-proxy", "coredns", "server", "sleep"))
		Expect(cgroupsOf(dir)).NotTo(BeEmpty())
		Expect(machineState()).To(Equal(before), "while the fleet runs")

		Expect(end(input)).To(Succeed())
		Eventually(running, time.Minute).WithArguments(started).Should(BeEmpty())
		Expect(cgroupsOf(dir)).To(BeEmpty())
		Expect(dir).NotTo(BeADirectory())
		Expect(machineState()).To(Equal(before))
	},
		Entry("when it stops the fleet", func(input io.Closer) error {
			Expect(input.Close()).To(Succeed())
			return owner.Wait()
		}),
		Entry("when it is killed", func(io.Closer) error {
			DeferCleanup(func() { Expect(owner.Wait()).To(MatchError("signal: killed")) })
			return owner.Process.Kill()
		}),
	)
})

// descendants returns the processes under pid.
func descendants(pid int) []procfs.ProcStat {
	all, err := procfs.AllProcs()
	Expect(err).NotTo(HaveOccurred())
	children := map[int][]procfs.ProcStat{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	found := children[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found
}

// running returns the names of those processes that have not ended.
func running(processes []procfs.ProcStat) (names []string) {
	for _, then := range processes {
		if p, err := procfs.NewProc(then.PID); err == nil {
			if now, err := p.Stat(); err == nil && now.Starttime == then.Starttime && now.State != "Z" {
				names = append(names, now.Comm)
			}
		}
	}
	return names
}

func cgroupsOf(fleetDir string) (found []string) {
	parent, err := cgroup.Parent()
	Expect(err).NotTo(HaveOccurred())
	for _, dir := range parent.Child(filepath.Base(fleetDir) + "*").Dirs {
		matches, err := filepath.Glob(dir.Path)
		Expect(err).NotTo(HaveOccurred())
		found = append(found, matches...)
	}
	return found
}

// machineState reads what a kubelet, containerd or kube-proxy changes when it is left to itself.
func machineState() map[string]string {
	state := map[string]string{}
	for _, path := range []string{
		"/proc/self/mountinfo", "/proc/net/route", "/etc/resolv.conf", "/proc/sys/kernel/hostname", "/proc/sys/kernel/panic",
		"/proc/sys/kernel/panic_on_oops", "/proc/sys/kernel/keys/root_maxkeys", "/proc/sys/vm/overcommit_memory",
		"/proc/sys/net/ipv4/ip_forward", "/proc/sys/net/netfilter/nf_conntrack_max",
	} {
		content, err := os.ReadFile(path)
		state[path] = fmt.Sprint(string(content), err)
	}
	for _, pattern := range []string{
		"/sys/class/net/*", "/sys/fs/cgroup/kubepods*", "/sys/fs/cgroup/*/kubepods*", "/var/lib/kubelet", "/var/lib/containerd",
		"/var/log/pods", "/run/containerd", "/opt/c[no]*", "/etc/c[no]*", "/usr/libexec/kubernetes",
	} {
		state[pattern] = fmt.Sprint(filepath.Glob(pattern))
	}
	return state
}
