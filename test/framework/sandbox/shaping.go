package sandbox

import (
	"sync"
	"time"
)

// shaper makes a Link slow. Unlike its other faults, this loses nothing.
type shaper struct {
	mu            sync.Mutex
	roundTrip     time.Duration
	bitsPerSecond int64
	// busyUntil is when the bytes from the server that have been read so far will have been sent.
	busyUntil time.Time
	// stalled is nil, or is closed when the stall ends.
	stalled  chan struct{}
	received int64
}

// Shape gives the link a round-trip time, and a bandwidth toward the client that all connections share. Zero is no limit.
func (s *shaper) Shape(roundTrip time.Duration, bitsPerSecond int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roundTrip, s.bitsPerSecond = roundTrip, bitsPerSecond
}

// Stall holds all bytes in both directions, on old and new connections, until Heal.
func (s *shaper) Stall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stalled == nil {
		s.stalled = make(chan struct{})
	}
}

// Received counts the bytes that servers have sent through the link.
func (s *shaper) Received() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.received
}

func (s *shaper) endStall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stalled != nil {
		close(s.stalled)
		s.stalled = nil
	}
}

// send waits for as long as the bandwidth takes for so many bytes from the server.
func (s *shaper) send(n int) {
	s.mu.Lock()
	s.received += int64(n)
	if now := time.Now(); s.busyUntil.Before(now) {
		s.busyUntil = now
	}
	if s.bitsPerSecond > 0 {
		s.busyUntil = s.busyUntil.Add(time.Duration(int64(n) * 8 * int64(time.Second) / s.bitsPerSecond))
	}
	until := s.busyUntil
	s.mu.Unlock()
	time.Sleep(time.Until(until))
}

// cross waits until what was sent at a time has reached the other end.
func (s *shaper) cross(sent time.Time) {
	s.mu.Lock()
	stalled, delay := s.stalled, s.roundTrip/2
	s.mu.Unlock()
	if stalled != nil {
		<-stalled
		sent = time.Now()
	}
	time.Sleep(time.Until(sent.Add(delay)))
}
