package migration

import "sync"

// slotsPerMember is how many workers one member can keep waiting.
const slotsPerMember = 4

// slots keeps a slow member from taking all workers.
type slots struct {
	mu    sync.Mutex
	taken map[string]int
}

// take returns nil if the member has no free slot.
func (s *slots) take(member string) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[member] == slotsPerMember {
		return nil
	}
	if s.taken == nil {
		s.taken = map[string]int{}
	}
	s.taken[member]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.taken[member]--
	}
}
