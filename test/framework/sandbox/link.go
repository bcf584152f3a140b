package sandbox

import (
	"bytes"
	"fmt"
	"net"
	"sync"
	"time"
)

// longestPause bounds the pauses with which held bytes are replayed.
const longestPause = time.Second

// Link is the network between a program under test and one API server: a TCP relay that can fail.
type Link struct {
	shaper
	address, target string

	mu       sync.Mutex
	listener net.Listener // nil while refusing
	cut      bool
	closed   bool
	conns    map[*relay]struct{}
}

// relay is one connection through a Link, whose mutex guards the last two fields.
type relay struct {
	client, server net.Conn
	// broken is set once a cut has swallowed some of it. Nothing passes after that.
	broken bool
	// hold is closed when the latest Hold is released.
	hold chan struct{}
}

// chunk is what one read gave.
type chunk struct {
	data []byte
	at   time.Time
	hold chan struct{} // nil unless it came during a Hold
}

func newLink(address, target string) (*Link, error) {
	l := &Link{address: address, target: target, conns: map[*relay]struct{}{}}
	return l, l.listen()
}

// URL is the API server's address by way of this link.
func (l *Link) URL() string { return "https://" + l.address }

// Cut swallows all bytes in both directions, on old and new connections, and closes nothing. Clients see only silence.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = true
	l.mustListen()
}

// Refuse closes all connections, and refuses new ones.
func (l *Link) Refuse() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listener != nil {
		_ = l.listener.Close()
		l.listener = nil
	}
	for r := range l.conns {
		l.drop(r)
	}
}

// Heal ends Cut, Refuse and Stall. It closes the connections that lost bytes, so what was swallowed never arrives.
func (l *Link) Heal() {
	l.endStall()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = false
	for r := range l.conns {
		if r.broken {
			l.drop(r)
		}
	}
	l.mustListen()
}

// Hold delays what clients send on the connections that are open now; new connections pass. After release it reaches
// the server, even if its client has given up or died. The client's pauses are kept, up to a second each, so that
// the server can act on a request before it learns that the request was cancelled.
func (l *Link) Hold() (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	hold := make(chan struct{})
	for r := range l.conns {
		r.hold = hold
	}
	return sync.OnceFunc(func() { close(hold) })
}

func (l *Link) close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.Refuse()
	l.endStall()
}

func (l *Link) mustListen() {
	if l.listener != nil || l.closed {
		return
	}
	if err := l.listen(); err != nil {
		panic(fmt.Sprintf("another program took a link's reserved port: %v", err))
	}
}

func (l *Link) listen() error {
	listener, err := net.Listen("tcp", l.address)
	if err != nil {
		return err
	}
	l.listener = listener
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(client)
		}
	}()
	return nil
}

func (l *Link) serve(client net.Conn) {
	r := &relay{client: client}
	// TCP's handshake takes a round trip.
	l.cross(time.Now())
	l.cross(time.Now())
	server, err := net.Dial("tcp", l.target)

	l.mu.Lock()
	defer l.mu.Unlock()
	r.server = server
	l.conns[r] = struct{}{}
	switch {
	case l.listener == nil, err != nil && !l.cut:
		l.drop(r)
	case err != nil:
		r.broken = true
	default:
		requests, answers := make(chan chunk, 4096), make(chan chunk, 64)
		go l.readClient(r, requests)
		go l.writeServer(r, requests)
		go l.readServer(r, answers)
		go l.writeClient(r, answers)
	}
}

func (l *Link) readClient(r *relay, chunks chan<- chunk) {
	defer close(chunks)
	buffer := make([]byte, 32<<10)
	for {
		n, err := r.client.Read(buffer)
		if l.passes(r) {
			// At the end this is an empty chunk, so that the closing is held and paced like the rest.
			chunks <- chunk{data: bytes.Clone(buffer[:n]), at: time.Now(), hold: l.holdOf(r)}
		}
		if err != nil {
			return
		}
	}
}

func (l *Link) writeServer(r *relay, chunks <-chan chunk) {
	var previous chunk
	for c := range chunks {
		if c.hold != nil {
			<-c.hold
		}
		if previous.hold != nil && len(c.data) == 0 {
			time.Sleep(longestPause)
		} else if previous.hold != nil {
			time.Sleep(min(c.at.Sub(previous.at), longestPause))
		}
		l.cross(c.at)
		_, _ = r.server.Write(c.data) // readServer sees a failure too
		previous = c
	}
	l.hangUp(r)
}

func (l *Link) readServer(r *relay, chunks chan<- chunk) {
	defer close(chunks)
	buffer := make([]byte, 32<<10)
	for {
		n, err := r.server.Read(buffer)
		if n > 0 && l.passes(r) {
			l.send(n)
			chunks <- chunk{data: bytes.Clone(buffer[:n]), at: time.Now()}
		}
		if err != nil {
			return
		}
	}
}

func (l *Link) writeClient(r *relay, chunks <-chan chunk) {
	for c := range chunks {
		l.cross(c.at)
		_, _ = r.client.Write(c.data) // the client may be gone while its bytes are still held
	}
	l.hangUp(r)
}

// passes reports whether something may cross now. If not, the connection has lost it.
func (l *Link) passes(r *relay) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.broken = r.broken || l.cut
	return !r.broken
}

func (l *Link) holdOf(r *relay) chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-r.hold:
		r.hold = nil
	default:
	}
	return r.hold
}

// hangUp passes on that one side has closed. During a cut that waits for Heal.
func (l *Link) hangUp(r *relay) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cut {
		r.broken = true
		return
	}
	l.drop(r)
}

func (l *Link) drop(r *relay) {
	delete(l.conns, r)
	_ = r.client.Close()
	if r.server != nil {
		_ = r.server.Close()
	}
}
