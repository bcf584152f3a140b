package workload

import (
	"maps"
	"slices"
	"time"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/controller/dependency"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// dependencyStatus is what the dependency controller reported in the last pass.
type dependencyStatus struct {
	dependency.Report
	// complete is true once this process knows as much of them as the stored status does.
	complete bool
	// failingSince holds, for each member that has a Failure, when that began.
	failingSince map[string]time.Time
}

// describeDependencies tells the plan how far the dependencies have come in a member.
func (s *state) describeDependencies(m *scheduler.Member) {
	arrival := s.dependencyStatus.Members[m.Cluster.Name]
	m.Note, m.RefusedDependency, m.DependenciesBlocked = arrival.Note, s.refusedDependency(m), arrival.Blocked
	if arrival.Failure != "" {
		m.WriteFailure = &scheduler.WriteFailure{Message: arrival.Failure, Since: s.dependencyStatus.failingSince[m.Cluster.Name]}
	}
}

func (p *pass) AwaitsDependencies(member string) bool {
	status, declared := p.dependencyStatus.Members[member]
	return declared && !status.Ready
}

// refusedDependency says which dependency keeps pods from starting in a member. After a restart the stored status is
// trusted until the member has been asked again, so that no replica is sent there meanwhile.
func (s *state) refusedDependency(m *scheduler.Member) string {
	stored := kinds.Share(s.Stored.WorkloadStatus(), m.Cluster.Name)
	if !s.dependencyStatus.complete && m.Lacks == "" && stored != nil && stored.Reason == v1.ReasonMissingDependency {
		return "it is being tried again"
	}
	return s.dependencyStatus.Members[m.Cluster.Name].Refusal
}

// declareDependencies says what each member that has a copy, or is to get one, needs beside it. It returns true
// if the decision's status does not reflect the answer yet.
func (p *pass) declareDependencies(decision *scheduler.Decision) (provisional bool) {
	before := p.dependencyStatus.Report
	after := p.c.dependencies.Declare(p.key, p.Stored, &decision.Status, p.wants(decision))
	edited := p.Stored.WorkloadStatus().ObservedGeneration != p.Stored.GetGeneration()
	p.dependencyStatus = dependencyStatus{after, p.dependencyStatus.complete || !after.Provisional || edited, p.failingSince(after)}
	changed := !slices.Equal(before.Warnings, after.Warnings) || !maps.Equal(problemsOf(before), problemsOf(after)) ||
		slices.ContainsFunc(p.snapshot.Members, func(m scheduler.Member) bool {
			return m.Contact == scheduler.Answering && m.RefusedDependency != p.refusedDependency(&m)
		})
	if changed {
		p.enqueue()
	}
	return changed || !p.dependencyStatus.complete
}

func (p *pass) failingSince(report dependency.Report) (since map[string]time.Time) {
	for name, member := range report.Members {
		if member.Failure != "" {
			if since == nil {
				since = map[string]time.Time{}
			}
			since[name] = util.Earliest(p.dependencyStatus.failingSince[name], p.snapshot.Now)
		}
	}
	return since
}

func (p *pass) wants(decision *scheduler.Decision) []dependency.Want {
	wants := make([]dependency.Want, 0, len(decision.Steps))
	steps := decision.Steps // These are in the order of the members.
	for i := range p.snapshot.observed {
		member, m := &p.snapshot.observed[i], &p.snapshot.Members[i]
		want := dependency.Want{Member: member.View}
		var planned, running string
		if len(steps) > 0 && steps[0].Member == member.Name {
			if !steps[0].Remove {
				want.Write, planned = true, steps[0].Revision
			}
			steps = steps[1:]
		} else if m.Lacks == "" && m.RefusedDependency != "" && p.retriesDependencies(member.Name, &decision.Status) {
			want.Write, planned = true, decision.Status.CurrentRevision
		}
		switch c := p.snapshot.Objects[i].Copy; {
		case c != nil:
			running = c.Revision
		case want.Write:
		case p.mayProduceLocals(member.View):
			// Once the member has its local objects, it keeps the included ones. Otherwise the local ones would go with them.
			want.OnlyIncluded, want.Write = true, m.Lacks != "" && p.retriesDependencies(member.Name, &decision.Status)
		default:
			continue
		}
		want.Revisions = p.revisionsIn(member.Cluster, planned, running, decision.Status.CurrentRevision)
		wants = append(wants, want)
	}
	return wants
}

// mayProduceLocals is true if an included object, such as an ExternalSecret, may be what creates a local one in the member.
func (s *state) mayProduceLocals(member cluster.View) bool {
	listed := s.Stored.WorkloadSpec().Dependencies
	includes := len(listed.Include) > 0 || s.Application != nil
	return len(listed.Local) > 0 && includes && member.Connection != nil && kinds.Candidates(s.Stored)(member.Cluster)
}

// retriesDependencies is true for a member that gets no copy only because it refuses or lacks a dependency. It is
// used again as soon as it has that.
func (s *state) retriesDependencies(member string, status *v1.WorkloadStatus) bool {
	entry := kinds.Share(status, member)
	return entry != nil && entry.Reason == v1.ReasonMissingDependency && status.DesiredReplicas > 0 &&
		!s.Stored.WorkloadSpec().Suspend
}

// revisionsIn gives each revision once, and the spec's own if all are lost. Each has the template that the member gets,
// or the one that was written if an override fails.
func (s *state) revisionsIn(member *v1.MemberCluster, names ...string) (revisions []render.Revision) {
	cache := &s.scope.revisions
	add := func(name string) {
		revision := cache.get(name).Revision
		if rendered := cache.render(name, member); rendered.usable() {
			revision.Template = *rendered.base.Template()
		}
		revisions = append(revisions, revision)
	}
	for i, name := range names {
		if cache.get(name) != nil && !slices.Contains(names[:i], name) {
			add(name)
		}
	}
	if len(revisions) == 0 {
		add(cache.target)
	}
	return revisions
}

// problemsOf leaves out the members that only wait for objects on their way.
func problemsOf(report dependency.Report) map[string]dependency.Arrival {
	problems := maps.Clone(report.Members)
	maps.DeleteFunc(problems, func(_ string, member dependency.Arrival) bool { return member.Note == "" && !member.Blocked })
	return problems
}
