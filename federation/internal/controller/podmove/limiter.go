package podmove

import "sync"

// maxReconcilesPerMember is how many workers one member can keep waiting.
const maxReconcilesPerMember = 4

// memberLimiter keeps a slow member from taking all workers.
type memberLimiter struct {
	mu      sync.Mutex
	running map[string]int
}

// tryAcquire returns nil if the member is at its limit.
func (l *memberLimiter) tryAcquire(member string) (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running[member] == maxReconcilesPerMember {
		return nil
	}
	if l.running == nil {
		l.running = map[string]int{}
	}
	l.running[member]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.running[member]--
	}
}
