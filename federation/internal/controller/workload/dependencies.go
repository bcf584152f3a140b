package workload

import (
	"maps"
	"slices"

	"shoal.dev/shoal/federation/internal/controller/dependency"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// arrivals is what the last pass learnt of the dependencies.
type arrivals struct {
	dependency.Report
	// complete is true once this process knows as much of them as the stored status does.
	complete bool
}

// awaited is true while a member is to start no pod, for its dependencies are on their way.
func (a *arrivals) awaited(member string) bool {
	arrival, declared := a.Members[member]
	return declared && !arrival.Ready
}

// refusedDependency says which dependency keeps pods from starting in a member. After a restart the stored status is
// believed until the member has been asked again, so that no replica is sent there meanwhile.
func (s *state) refusedDependency(m *scheduler.Member) string {
	stored := kinds.Share(s.memory.Stored.WorkloadStatus(), m.Cluster.Name)
	if !s.arrivals.complete && m.Lacks == "" && stored != nil && stored.Reason == v1.ReasonMissingDependency {
		return "it is being tried again"
	}
	return s.arrivals.Members[m.Cluster.Name].Refusal
}

// declareDependencies says what each member that has a copy, or is to get one, needs beside it.
func (s *state) declareDependencies(v *survey, decision *scheduler.Decision) {
	before := s.arrivals.Report
	now := s.c.dependencies.Declare(s.key, s.memory.Stored, s.wants(v, decision))
	edited := s.memory.Stored.WorkloadStatus().ObservedGeneration != s.memory.Stored.GetGeneration()
	s.arrivals = arrivals{now, s.arrivals.complete || !now.Provisional || edited}
	changed := !slices.Equal(before.Warnings, now.Warnings) || !maps.Equal(notesOf(before), notesOf(now)) ||
		slices.ContainsFunc(v.Members, func(m scheduler.Member) bool {
			return m.Contact == scheduler.Answering && m.RefusedDependency != s.refusedDependency(&m)
		})
	if changed {
		s.c.queue.Add(s.key) // The status just planned does not say so yet.
	}
	if changed || !s.arrivals.complete {
		s.memory.Provisional = true
	}
}

func (s *state) wants(v *survey, decision *scheduler.Decision) []dependency.Want {
	wants := make([]dependency.Want, 0, len(decision.Steps))
	steps := decision.Steps
	for i := range v.sightings {
		seen := &v.sightings[i]
		var writes bool
		var planned, running string
		if len(steps) > 0 && steps[0].Member == seen.Name {
			if !steps[0].Remove {
				writes, planned = true, steps[0].Revision
			}
			steps = steps[1:]
		} else if v.Members[i].RefusedDependency != "" && s.keepsTrying(seen.Name, &decision.Status) {
			writes, planned = true, decision.Status.CurrentRevision
		}
		if seen.copy != nil {
			running = seen.copy.Revision
		} else if !writes {
			continue
		}
		wants = append(wants, dependency.Want{Member: seen.View, Write: writes,
			Revisions: s.revisionsNamed(planned, running, decision.Status.CurrentRevision)})
	}
	return wants
}

// keepsTrying is true for a member that gets no copy only because it refuses a dependency. It is used again as soon
// as it accepts that.
func (s *state) keepsTrying(member string, status *v1.WorkloadStatus) bool {
	entry := kinds.Share(status, member)
	return entry != nil && entry.Reason == v1.ReasonMissingDependency && status.DesiredReplicas > 0 &&
		!s.memory.Stored.WorkloadSpec().Suspend
}

// revisionsNamed gives each revision once, and the spec's own if all are lost.
func (s *state) revisionsNamed(names ...string) (revisions []render.Revision) {
	catalog := &s.subject.catalog
	for i, name := range names {
		if e := catalog.edition(name); e != nil && !slices.Contains(names[:i], name) {
			revisions = append(revisions, e.Revision)
		}
	}
	if len(revisions) == 0 {
		revisions = append(revisions, catalog.edition(catalog.target).Revision)
	}
	return revisions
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
