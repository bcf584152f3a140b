package protocol

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// startPatience keeps growth from going to whichever member is read first after a start, only to move again.
const startPatience = 3 * time.Second

// Memory holds one host object, with the status that is stored and the one that is to be. The zero value has none.
type Memory struct {
	// Stored is the host object as it was last seen or written.
	Stored v1.Workload
	// Planned is Stored with the status that the last plan left, from which the next starts.
	Planned v1.Workload
	// Provisional is true while the planned status must not be stored, for the stored one knows more.
	Provisional bool
	// underWay is true once the wait after a start is over for good: a member that joins later holds nothing up.
	underWay bool
}

// CatchUp takes in the host object from the watch, unless a write of Shoal's is newer. Rewound says that the host's
// versions have fallen, as they do when its storage is restored.
func (m *Memory) CatchUp(w v1.Workload, rewound bool) {
	if m.Stored == nil {
		m.Stored, m.Planned = w, w
		return
	}
	if !rewound && !newer(w.GetResourceVersion(), m.Stored.GetResourceVersion()) {
		return
	}
	// What is not stored yet stays, unless someone else has written the status. A freeze that is not stored may have
	// come only from this cache being behind another leader's.
	planned, theirs := m.Planned.WorkloadStatus(), w.WorkloadStatus()
	if planned.Frozen != nil && theirs.Frozen == nil || !same(theirs, m.Stored.WorkloadStatus()) {
		planned = theirs
	}
	m.Stored, m.Planned = w, WithStatus(w, planned)
}

// Begin reports whether a pass is to plan at all. Just after a start, while one of the workload's members has yet to
// be read, a stored status is better than any that could be made: the workload is left alone, or planned provisionally
// if another member is silent. A new or edited workload waits only until the time returned.
func (m *Memory) Begin(now, startedAt time.Time, members []scheduler.Member) (plans bool, until time.Time) {
	if m.Stored.WorkloadStatus().ObservedGeneration != m.Stored.GetGeneration() {
		until = startedAt.Add(startPatience)
	}
	outOfPatience := !until.IsZero() && !now.Before(until)
	m.underWay = m.underWay || outOfPatience || !awaitsFirstContact(m.Stored, members)
	m.Provisional = !m.underWay
	if m.underWay {
		return true, time.Time{}
	}
	return slices.ContainsFunc(members, func(member scheduler.Member) bool { return member.Contact == scheduler.Silent }), until
}

func awaitsFirstContact(w v1.Workload, members []scheduler.Member) bool {
	candidate := kinds.Candidates(w)
	return slices.ContainsFunc(members, func(m scheduler.Member) bool {
		return m.Contact == scheduler.Connecting && (candidate(m.Cluster) || kinds.Share(w.WorkloadStatus(), m.Cluster.Name) != nil)
	})
}

// Remember keeps the status of a plan.
func (m *Memory) Remember(status *v1.WorkloadStatus) { m.Planned = WithStatus(m.Stored, status) }

// Storable is true when the planned status describes the host object as it is, and may replace the stored one.
func (m *Memory) Storable() bool {
	return m.Stored != nil && !m.Provisional && m.Planned.WorkloadStatus().ObservedGeneration == m.Stored.GetGeneration()
}

// Saved is true when the planned status is the stored one.
func (m *Memory) Saved() bool { return same(m.Planned.WorkloadStatus(), m.Stored.WorkloadStatus()) }

// same tries the exact comparison first, which costs a fraction of the one that sees through JSON's round trip.
func same(a, b *v1.WorkloadStatus) bool {
	return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b)
}

// Wrote takes Shoal's own write as the stored object, ahead of the watch. Its metadata may then be set.
func (m *Memory) Wrote(version string, status *v1.WorkloadStatus) {
	m.Stored = WithStatus(m.Stored, status)
	m.Stored.SetResourceVersion(version)
}

// WithStatus returns a shallow copy with another status. Its metadata may be set, but not changed in place.
func WithStatus(w v1.Workload, status *v1.WorkloadStatus) v1.Workload {
	copied := kinds.Of(w).ShallowCopy(w)
	*copied.WorkloadStatus() = *status
	return copied
}
