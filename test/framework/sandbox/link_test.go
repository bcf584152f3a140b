package sandbox

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"shoal.dev/shoal/test/framework/process"
)

var _ = Describe("A link", func() {
	var (
		link   *Link
		target net.Listener
	)

	BeforeEach(func() {
		var err error
		target, err = net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(target.Close)
		fleet := bareFleet()
		address, err := fleet.FreeAddress()
		Expect(err).NotTo(HaveOccurred())
		link, err = newLink(address, target.Addr().String())
		Expect(err).NotTo(HaveOccurred())
		fleet.OnStop(link.close)
	})

	dial := func() (client, server net.Conn) {
		GinkgoHelper()
		client, err := net.Dial("tcp", link.address)
		Expect(err).NotTo(HaveOccurred())
		server, err = target.Accept()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { _, _ = client.Close(), server.Close() })
		return client, server
	}
	read := func(conn net.Conn, limit time.Duration) (string, error) {
		_ = conn.SetReadDeadline(time.Now().Add(limit))
		buffer := make([]byte, 64)
		n, err := conn.Read(buffer)
		return string(buffer[:n]), err
	}
	send := func(conn net.Conn, text string) {
		GinkgoHelper()
		Expect(io.WriteString(conn, text)).To(Equal(len(text)))
	}
	works := func(client, server net.Conn) {
		GinkgoHelper()
		send(client, "ping")
		Expect(read(server, time.Minute)).To(Equal("ping"))
		send(server, "pong")
		Expect(read(client, time.Minute)).To(Equal("pong"))
	}
	isSilent := func(conn net.Conn) {
		GinkgoHelper()
		Expect(read(conn, 200*time.Millisecond)).Error().To(MatchError(os.ErrDeadlineExceeded))
	}
	isClosed := func(conn net.Conn) {
		GinkgoHelper()
		Expect(read(conn, time.Minute)).Error().To(Or(MatchError(io.EOF), MatchError(syscall.ECONNRESET)))
	}
	brokenConnections := func() (n int) {
		link.mu.Lock()
		defer link.mu.Unlock()
		for r := range link.conns {
			if r.broken {
				n++
			}
		}
		return n
	}

	It("loses everything in silence while cut", func() {
		client, server := dial()
		works(client, server)
		idleClient, idleServer := dial()
		works(idleClient, idleServer)

		link.Cut()
		send(client, "lost")
		send(server, "lost")
		newClient, newServer := dial()
		Expect(newServer.Close()).To(Succeed())
		Eventually(brokenConnections).Should(Equal(2))
		isSilent(server)
		isSilent(client)
		isSilent(newClient)

		link.Heal()
		isClosed(server)
		isClosed(client)
		isClosed(newClient)
		works(idleClient, idleServer)
		works(dial())
	})

	It("loses nothing in a stall", func() {
		client, server := dial()
		works(client, server)
		link.Stall()
		send(client, "up")
		send(server, "down")
		isSilent(server)
		isSilent(client)
		link.Heal()
		Expect(read(server, time.Minute)).To(Equal("up"))
		Expect(read(client, time.Minute)).To(Equal("down"))
	})

	It("takes at least the round trip and the time that its bandwidth needs", func() {
		client, server := dial()
		link.Shape(200*time.Millisecond, 4*8*10) // "pong" takes a tenth of a second.
		began := time.Now()
		works(client, server)
		Expect(time.Since(began)).To(BeNumerically(">=", 300*time.Millisecond))
		Expect(link.Received()).To(BeEquivalentTo(4))
	})

	It("closes and refuses connections until healed", func() {
		client, server := dial()
		works(client, server)
		link.Refuse()
		isClosed(client)
		Expect(net.Dial("tcp", link.address)).Error().To(MatchError(syscall.ECONNREFUSED))
		link.Heal()
		works(dial())
	})

	It("holds only what old connections send, and delivers it after they closed", func() {
		client, server := dial()
		works(client, server)
		release := link.Hold()
		send(client, "late")
		send(server, "answer")
		Expect(read(client, time.Minute)).To(Equal("answer"))
		Expect(client.Close()).To(Succeed())
		works(dial())
		isSilent(server)

		release()
		Expect(read(server, time.Minute)).To(Equal("late"))
		isClosed(server)
	})
})

// bareFleet has a folder and a reaper, and no cluster.
func bareFleet() *Fleet {
	GinkgoHelper()
	group, err := process.NewGroup("shoal-sandbox-")
	Expect(err).NotTo(HaveOccurred())
	fleet := &Fleet{Group: group}
	DeferCleanup(fleet.Stop)
	return fleet
}
