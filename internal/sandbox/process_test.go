package sandbox

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// ownerVariable turns the test binary into the owner of a fleet in the folder that it names.
const ownerVariable = "SHOAL_SANDBOX_TEST_OWNER"

func TestMain(m *testing.M) {
	if dir := os.Getenv(ownerVariable); dir != "" {
		ownFleet(dir)
	}
	m.Run()
}

// ownFleet starts a child and a grandchild that share its standard output. It panics when its input ends.
func ownFleet(dir string) {
	reaper, err := startReaper(dir, false)
	if err != nil {
		panic(err)
	}
	cmd := exec.Command("/bin/sh", "-c", "sleep 300 & echo started; wait")
	cmd.Stdout = os.Stdout
	if _, err := (&Fleet{Dir: dir, reaper: reaper}).RunCommand("child", cmd); err != nil {
		panic(err)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	panic("told to")
}

var _ = Describe("A fleet's processes", func() {
	DescribeTable("end with their owner, and so does their folder",
		func(end func(owner *os.Process, input io.Closer) error) {
			dir := GinkgoT().TempDir()
			output, writer, err := os.Pipe()
			Expect(err).NotTo(HaveOccurred())
			defer output.Close()
			Expect(output.SetReadDeadline(time.Now().Add(time.Minute))).To(Succeed())
			owner := exec.Command(os.Args[0])
			owner.Env, owner.Stdout = append(os.Environ(), ownerVariable+"="+dir), writer
			input, err := owner.StdinPipe()
			Expect(err).NotTo(HaveOccurred())
			Expect(owner.Start()).To(Succeed())
			Expect(writer.Close()).To(Succeed())
			Expect(bufio.NewReader(output).ReadString('\n')).To(Equal("started\n"))

			Expect(end(owner.Process, input)).To(Succeed())
			Expect(owner.Wait()).NotTo(Succeed())
			Expect(io.ReadAll(output)).To(BeEmpty(), "the pipe ends once all who hold it are gone")
			Expect(dir).NotTo(BeADirectory())
		},
		Entry("on SIGKILL", func(owner *os.Process, _ io.Closer) error { return owner.Kill() }),
		Entry("on SIGTERM", func(owner *os.Process, _ io.Closer) error { return owner.Signal(syscall.SIGTERM) }),
		Entry("on a panic", func(_ *os.Process, input io.Closer) error { return input.Close() }),
	)

	It("are logged, and end on Stop", func() {
		fleet := bareFleet()
		process, err := fleet.Run("sleeper", "/bin/sh", "-c", "echo hello; exec sleep 300")
		Expect(err).NotTo(HaveOccurred())
		Eventually(process.Log).Should(Equal("hello\n"))
		fleet.Stop()
		Expect(process.Done()).To(BeClosed())
		Expect(fleet.Dir).NotTo(BeADirectory())
	})
})

var _ = DescribeTable("A fleet that cannot start says why",
	func(ctx context.Context, members []ClusterOptions, want string) {
		Expect(Start(ctx, Options{Members: members})).Error().To(MatchError(MatchRegexp(want)))
	},
	Entry("no cluster", nil, "needs a host or a member"),
	Entry("a bad name", []ClusterOptions{{Name: "../east"}}, `"../east" is not a DNS label`),
	Entry("a name used twice", []ClusterOptions{{Name: "east"}, {Name: "east"}}, `two clusters are named "east"`),
	Entry("a program that exits", []ClusterOptions{{Name: "east", APIServerFlags: []string{"--nonsense"}}},
		`(?s)east-apiserver ended \(exit status 1\).*unknown flag: --nonsense`),
)
