package workload

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"shoal.dev/shoal/federation/internal/dependency"
	"shoal.dev/shoal/federation/internal/observe"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// startPatience keeps growth from going to whichever member is read first after a start, only to move again.
const startPatience = 3 * time.Second

// state is all that the process holds of one workload. Losing it loses nothing that is needed for safety.
type state struct {
	c     *Controller
	key   observe.Owner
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
	// stored is the host object as it was last seen or written.
	stored  v1.Workload
	subject subject
	writes  map[slot]*track
	// arrivals is what the last pass learnt of the dependencies.
	arrivals dependency.Report
	// acquainted is true once the dependencies have all been looked at.
	acquainted bool
	events     events
	// provisional is true while the status must not be stored, for a member has yet to be read.
	provisional bool
	// started is true once that wait is over for good: a member that joins later holds nothing up.
	started bool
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
	s.withdrawWrites()
	if s.stored.GetDeletionTimestamp() != nil {
		return s.finalize(ctx)
	}
	if !slices.Contains(s.stored.GetFinalizers(), v1.Finalizer) {
		s.c.reporter.giveWay()
		if err := s.setFinalizers(ctx, append(slices.Clone(s.stored.GetFinalizers()), v1.Finalizer)); err != nil {
			return wakeAt, err
		}
	}

	v := s.subject.survey(s.c.fleet.Views(), s.c.dependencies)
	if s.provisional, wakeAt = s.awaitsFirstContact(v); s.provisional && !slices.ContainsFunc(v.Members, silent) {
		return wakeAt, nil
	}
	s.started = s.started || !s.provisional
	s.addOwnKnowledge(v)
	decision := s.plan(v)
	s.declareDependencies(v, &decision)

	retryAt, err := s.write(ctx, v, &decision)
	s.plannedSince = earliest(s.plannedSince, v.Now)
	s.c.reporter.queue.Add(s.key)
	return earliest(wakeAt, earliest(decision.WakeAt, retryAt)), err
}

func (s *state) plan(v *survey) scheduler.Decision {
	s.c.planning.Lock()
	decision := s.subject.plan(v)
	s.c.waiters.set(s.key, s.subject.priority, v, decision.Claims)
	s.c.planning.Unlock()
	s.rank.Store(s.subject.priority)
	s.subject.follow(withStatus(s.stored, &decision.Status))
	return decision
}

func silent(m scheduler.Member) bool { return m.Contact == scheduler.Silent }

// awaitsFirstContact is true just after a start, while one of the workload's members has yet to be read. A stored
// status is then better than any that could be made. A new or edited workload waits only until the time returned.
func (s *state) awaitsFirstContact(v *survey) (waits bool, until time.Time) {
	status := s.stored.WorkloadStatus()
	if status.ObservedGeneration != s.stored.GetGeneration() {
		until = s.c.startedAt.Add(startPatience)
	}
	if s.started || !until.IsZero() && v.Now.After(until) {
		return false, time.Time{}
	}
	candidate := scheduler.Candidates(s.stored)
	if !slices.ContainsFunc(v.Members, func(m scheduler.Member) bool {
		return m.Contact == scheduler.Connecting && (candidate(m.Cluster) || entryOf(status, m.Cluster.Name) != nil)
	}) {
		return false, time.Time{}
	}
	return true, until
}

func entryOf(status *v1.WorkloadStatus, name string) *v1.ClusterStatus {
	for i := range status.Clusters {
		if status.Clusters[i].Name == name {
			return &status.Clusters[i]
		}
	}
	return nil
}

// catchUp takes in the newest host object, and reports whether the workload still exists.
func (s *state) catchUp() bool {
	w, gone := s.inbox.latest()
	if s.stored != nil && (gone || w.GetUID() != s.stored.GetUID()) {
		s.end()
	}
	if gone {
		s.c.drop(s)
		return false
	}
	if s.stored == nil {
		s.subject.catalog.stored, s.writes = s.c.host.revision, map[slot]*track{}
		s.stored = w
		s.subject.follow(w)
		return true
	}
	if order, err := resourceversion.CompareResourceVersion(w.GetResourceVersion(), s.stored.GetResourceVersion()); err == nil && order <= 0 && !s.inbox.rewound() {
		return true
	}
	// The memory that is not stored yet stays, unless someone else has written the status. A freeze that is not stored
	// may have come only from this cache being behind another leader's.
	memory := s.subject.workload.WorkloadStatus()
	if memory.Frozen != nil && w.WorkloadStatus().Frozen == nil || !equality.Semantic.DeepEqual(w.WorkloadStatus(), s.stored.WorkloadStatus()) {
		memory = w.WorkloadStatus()
	}
	s.stored = w
	s.subject.follow(withStatus(w, memory))
	return true
}

// end lets go of all that the workload holds.
func (s *state) end() {
	s.withdrawWrites()
	s.c.planning.Lock()
	for _, ledger := range s.subject.claimed {
		s.subject.release(ledger)
	}
	s.c.waiters.set(s.key, 0, nil, nil)
	s.c.planning.Unlock()
	s.c.dependencies.Forget(s.key)
	s.incarnation = incarnation{}
}

// declareDependencies says what each member that has a copy, or is to get one, needs beside it.
func (s *state) declareDependencies(v *survey, decision *scheduler.Decision) {
	wants := make([]dependency.Want, 0, len(decision.Steps))
	steps := decision.Steps
	for i := range v.sightings {
		seen := &v.sightings[i]
		want, names := dependency.Want{Member: seen.View}, make([]string, 0, 3)
		if len(steps) > 0 && steps[0].Member == seen.Name {
			if want.Write = !steps[0].Remove; want.Write {
				names = append(names, steps[0].Revision)
			}
			steps = steps[1:]
		}
		if seen.copy != nil {
			names = append(names, seen.copy.Revision)
		} else if !want.Write {
			continue
		}
		for i, name := range append(names, decision.Status.CurrentRevision) {
			if e := s.subject.catalog.edition(name); e != nil && !slices.Contains(names[:i], name) {
				want.Revisions = append(want.Revisions, e.Revision)
			}
		}
		if len(want.Revisions) == 0 {
			want.Revisions = append(want.Revisions, s.subject.catalog.edition(s.subject.catalog.target).Revision)
		}
		wants = append(wants, want)
	}
	before := s.arrivals
	s.arrivals = s.c.dependencies.Declare(s.key, s.stored, wants)
	if !slices.Equal(before.Warnings, s.arrivals.Warnings) || !maps.Equal(notesOf(before), notesOf(s.arrivals)) {
		s.c.queue.Add(s.key) // The status just planned does not say so yet.
		s.provisional = true
	}
	// After a restart, the stored status knows more of the dependencies than this process does.
	s.acquainted = s.acquainted || !s.arrivals.Provisional || s.stored.WorkloadStatus().ObservedGeneration != s.stored.GetGeneration()
	s.provisional = s.provisional || !s.acquainted
}

func notesOf(report dependency.Report) (notes map[string]string) {
	for name, arrival := range report.Members {
		if arrival.Note != "" {
			if notes == nil {
				notes = map[string]string{}
			}
			notes[name] = arrival.Note
		}
	}
	return notes
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// inbox takes the host's events, without waiting for a pass.
type inbox struct {
	mu       sync.Mutex
	workload v1.Workload
	gone     bool
	// written is the version that Shoal's last write gave the object. Its echo is no news.
	written string
	// wentBack is set when the host's versions fall, as they do when its storage is restored.
	wentBack bool
}

func (in *inbox) deliver(w v1.Workload, gone bool) (news bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.workload != nil {
		order, _ := resourceversion.CompareResourceVersion(w.GetResourceVersion(), in.workload.GetResourceVersion())
		in.wentBack = in.wentBack || order < 0
	}
	in.workload, in.gone = w, gone
	return gone || w.GetResourceVersion() != in.written
}

func (in *inbox) latest() (w v1.Workload, gone bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.workload, in.gone
}

func (in *inbox) rewound() (wentBack bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	wentBack, in.wentBack = in.wentBack, false
	return wentBack
}

func (in *inbox) wrote(version string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.written = version
}
