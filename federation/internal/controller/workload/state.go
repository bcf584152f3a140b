package workload

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// state is all that the process holds of one workload. Losing it loses nothing that is needed for safety.
type state struct {
	c     *Controller
	key   capacity.WorkloadKey
	inbox inbox
	rank  atomic.Int32
	// lastWrite is when a write to a member was last sent, in Unix nanoseconds.
	lastWrite atomic.Int64

	// mu is held through a pass or a report, and guards the rest.
	mu sync.Mutex
	incarnation
}

// incarnation is the part of a state that ends with its host object.
type incarnation struct {
	memory   protocol.Memory
	subject  subject
	writes   protocol.Writes
	copies   map[string]*copyNotes
	arrivals arrivals
	events   events
	// plannedSince is the time of the first plan since the last report.
	plannedSince, reportedAt time.Time
	// savedRevision is the newest revision that is known to be on the host, and lastNumber the highest number there.
	savedRevision string
	lastNumber    int64
	// orphaning is nil until a deletion has been looked into.
	orphaning       *bool
	finalizingSince time.Time
	heldDeletion    bool
}

// reconcile is one pass. It returns when to run the next, if nothing else asks for one.
func (s *state) reconcile(ctx context.Context) (wakeAt time.Time, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.catchUp() {
		return wakeAt, nil
	}
	s.writes.Collect(time.Now())
	if s.memory.Stored.GetDeletionTimestamp() != nil {
		return s.finalize(ctx)
	}
	if !slices.Contains(s.memory.Stored.GetFinalizers(), v1.Finalizer) {
		s.c.reporter.giveWay()
		if err := s.setFinalizers(ctx, append(slices.Clone(s.memory.Stored.GetFinalizers()), v1.Finalizer)); err != nil {
			return wakeAt, err
		}
	}

	v := s.subject.survey(s.c.fleet.Views(), s.c.dependencies)
	defer v.recycle()
	plans, wakeAt := s.memory.Begin(v.Now, s.c.startedAt, v.Members)
	if !plans {
		return wakeAt, nil
	}
	s.addOwnKnowledge(v)
	decision := s.plan(v)
	s.declareDependencies(v, &decision)

	retryAt, err := s.write(ctx, v, &decision)
	s.plannedSince = util.Earliest(s.plannedSince, v.Now)
	s.c.reporter.queue.Add(s.key)
	return util.Earliest(wakeAt, util.Earliest(decision.WakeAt, retryAt)), err
}

// catchUp takes in the newest host object, and reports whether the workload still exists.
func (s *state) catchUp() bool {
	w, gone := s.inbox.latest()
	if s.memory.Stored != nil && (gone || w.GetUID() != s.memory.Stored.GetUID()) {
		s.end()
	}
	if gone {
		s.c.drop(s)
		return false
	}
	if s.memory.Stored == nil {
		s.subject.catalog.stored = s.c.host.revision
	}
	s.memory.CatchUp(w, s.inbox.rewound())
	s.subject.follow(s.memory.Planned)
	return true
}

// addOwnKnowledge tells the plan what only this process knows: its writes under way, refusals and drift.
func (s *state) addOwnKnowledge(v *survey) {
	v.Warnings = s.arrivals.Warnings
	for i := range v.Members {
		m, seen := &v.Members[i], &v.sightings[i]
		if m.Contact != scheduler.Answering {
			continue
		}
		m.Note, m.RefusedDependency = s.arrivals.Members[seen.Name].Note, s.refusedDependency(m)
		s.writes.Inform(m, seen.object)
		if seen.copy == nil {
			delete(s.copies, seen.Name)
			continue
		}
		m.QuotaRetry = s.notesOn(seen.Name).quotaRetry
		if seen.copy.Managed && m.Unsettled == nil {
			m.Copy.DriftBy = s.driftBy(seen)
		}
	}
}

func (s *state) plan(v *survey) scheduler.Decision {
	s.c.planning.Lock()
	decision := s.subject.plan(v)
	s.c.waiters.set(s.key, s.subject.priority, v, decision.Claims)
	s.c.planning.Unlock()
	s.rank.Store(s.subject.priority)
	s.memory.Remember(&decision.Status)
	s.subject.follow(s.memory.Planned)
	return decision
}

// end lets go of all that the workload holds.
func (s *state) end() {
	s.writes.Collect(time.Now())
	s.c.planning.Lock()
	for _, ledger := range s.subject.claimed {
		s.subject.release(ledger)
	}
	s.c.waiters.set(s.key, 0, nil, nil)
	s.c.planning.Unlock()
	s.c.dependencies.Forget(s.key)
	s.incarnation = incarnation{}
}
