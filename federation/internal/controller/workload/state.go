package workload

import (
	"sync"
	"sync/atomic"
	"time"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/protocol"
)

// state is all that the process holds for one workload's name. Losing it loses nothing that is needed for safety.
type state struct {
	c         *Controller
	key       capacity.WorkloadKey
	lastEvent hostEvent
	// priority is that of the workload's pods, as of the last plan.
	priority atomic.Int32
	// lastWrite is when a write to a member was last queued, in Unix nanoseconds.
	lastWrite atomic.Int64

	// mu is held through a pass or a status write, and guards objectState.
	mu sync.Mutex
	objectState
}

// objectState is the part of a state that belongs to one UID, and ends with that host object.
type objectState struct {
	protocol.State
	scope            scope
	copies           map[string]*copyState
	dependencyStatus dependencyStatus
	deletion         deletionState
	events           events
	// unreportedSince is the time of the first plan since the status writer last ran.
	unreportedSince time.Time
	statusStoredAt  time.Time
	// storedRevision is the newest revision that is known to be on the host, and lastNumber the highest number there.
	storedRevision string
	lastNumber     int64
}

// state returns nil if the key is that of no workload and of no placeholders.
func (c *Controller) state(key capacity.WorkloadKey) *state {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.states[key]
}

// sync takes in the newest host object, and the results of the writes since the last pass.
func (s *state) sync() (exists bool) {
	w, deleted := s.lastEvent.get()
	if s.Stored != nil && (deleted || w.GetUID() != s.Stored.GetUID()) {
		s.reset()
	}
	if deleted {
		s.c.forget(s)
		return false
	}
	if s.Stored == nil {
		s.scope.revisions.load = s.c.host.revision
	}
	s.Sync(s.c.clock.Now(), w, s.lastEvent.takeRestored(), s.recordResult)
	s.scope.update(s.Planned)
	return true
}

func (s *state) recordResult(w *protocol.Write, result protocol.Result) {
	s.events.addWrite(w, result)
	if result.Outcome == protocol.Succeeded && result.Object != nil && !w.Placeholders && w.Operation != protocol.DeletePod {
		s.copyIn(w.Member).markIntact(result.Object)
	}
}

// reset cancels the queued writes of a host object that is gone, and releases its room and its dependencies.
func (s *state) reset() {
	s.Expectations.Collect(s.c.clock.Now(), s.recordResult)
	s.releaseRoom()
	s.c.dependencies.Forget(s.key)
	s.objectState = objectState{}
}

func (s *state) releaseRoom() {
	s.c.planning.Lock()
	defer s.c.planning.Unlock()
	s.scope.reserve(nil, nil)
	s.c.roomQueue.set(s.key, 0, nil, nil)
}

// forget removes the state of a deleted workload, unless another of its name has been created since.
func (c *Controller) forget(s *state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w, deleted := s.lastEvent.get(); deleted {
		for _, key := range []capacity.WorkloadKey{s.key, placeholdersKeyOf(w)} {
			if c.states[key] == s {
				delete(c.states, key)
			}
		}
	}
}
