package process

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// ownerVariable turns the test binary into the owner of a group in the folder that it names.
const ownerVariable = "SHOAL_SANDBOX_TEST_OWNER"

func TestMain(m *testing.M) {
	if dir := os.Getenv(ownerVariable); dir != "" {
		ownGroup(dir)
	}
	m.Run()
}

func TestProcess(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Processes")
}

// ownGroup starts a child and a grandchild that share its standard output. It panics when its input ends.
func ownGroup(dir string) {
	group, err := NewGroup("group-")
	if err != nil {
		panic(err)
	}
	if err := group.SetExitScript(": >'" + dir + "/exited'"); err != nil {
		panic(err)
	}
	cmd := exec.Command("/bin/sh", "-c", "sleep 300 & echo started; wait")
	cmd.Stdout = os.Stdout
	if _, err := group.RunCommand("child", cmd); err != nil {
		panic(err)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	panic("told to")
}

var _ = Describe("A group's processes", func() {
	DescribeTable("end with their owner, which runs the exit script and removes their folder",
		func(end func(owner *os.Process, input io.Closer) error) {
			dir := GinkgoT().TempDir()
			output, writer, err := os.Pipe()
			Expect(err).NotTo(HaveOccurred())
			defer output.Close()
			Expect(output.SetReadDeadline(time.Now().Add(time.Minute))).To(Succeed())
			owner := exec.Command(os.Args[0])
			owner.Env, owner.Stdout = append(os.Environ(), ownerVariable+"="+dir, "TMPDIR="+dir, keepVariable+"="), writer
			input, err := owner.StdinPipe()
			Expect(err).NotTo(HaveOccurred())
			Expect(owner.Start()).To(Succeed())
			Expect(writer.Close()).To(Succeed())
			Expect(bufio.NewReader(output).ReadString('\n')).To(Equal("started\n"))

			Expect(end(owner.Process, input)).To(Succeed())
			Expect(owner.Wait()).NotTo(Succeed())
			Expect(io.ReadAll(output)).To(BeEmpty(), "the pipe ends once all who hold it are gone")
			Expect(filepath.Glob(dir + "/*")).To(ConsistOf(dir + "/exited"))
		},
		Entry("on SIGKILL", func(owner *os.Process, _ io.Closer) error { return owner.Kill() }),
		Entry("on SIGTERM", func(owner *os.Process, _ io.Closer) error { return owner.Signal(syscall.SIGTERM) }),
		Entry("on a panic", func(_ *os.Process, input io.Closer) error { return input.Close() }),
	)

	It("are logged, and end on Stop", func() {
		GinkgoT().Setenv(keepVariable, "")
		group, err := NewGroup("group-")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(group.Stop)
		process, err := group.Run("sleeper", "/bin/sh", "-c", "echo hello; exec sleep 300")
		Expect(err).NotTo(HaveOccurred())
		Eventually(process.Log).Should(Equal("hello\n"))
		group.Stop()
		Expect(process.Done()).To(BeClosed())
		Expect(group.Dir).NotTo(BeADirectory())
	})
})
