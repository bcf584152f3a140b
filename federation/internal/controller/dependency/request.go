package dependency

import (
	"maps"
	"slices"
	"time"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// patience is how long an object may be on its way before status says so.
	patience = 10 * time.Second
	// mostNotes keeps a status short.
	mostNotes = 4
)

// request is a workload's part in one member.
type request struct {
	*declaration
	post    *outpost
	cluster *v1.MemberCluster
	// connection is the one over which the workload saw that it may write. Another host may have taken over since.
	connection *cluster.Connection
	write      bool
	// stale is true when the needs must be worked out again.
	stale     bool
	revisions []revision
	needs     []*need // sorted
	warnings  []string
}

func (r *request) update(w v1.Workload, want Want) {
	m := want.Member
	otherFirst := len(r.revisions) > 0 && len(want.Revisions) > 0 && r.revisions[0].name != want.Revisions[0].Name
	void := otherFirst || r.connection != m.Connection || r.write != want.Write
	if !r.stale && !void && r.workedOutFor(want) {
		r.cluster = m.Cluster
		return
	}
	r.cluster, r.connection, r.write, r.stale = m.Cluster, m.Connection, want.Write, false
	s := surveyOf(w, want.Revisions, m.Cluster, surroundings{r.post.keeper.services, r.pullSecretsOf})
	if !kinds.AllowsNamespace(m.Cluster, r.key.Namespace) {
		s.uses, s.warnings = nil, nil
	}
	r.revisions, r.warnings = s.revisions, s.warnings
	r.replaceNeeds(s.uses, void)
}

// workedOutFor is true when the needs come from the same revisions, and the same spec and labels of the member.
func (r *request) workedOutFor(want Want) bool {
	cluster := want.Member.Cluster
	sameCluster := r.cluster == cluster || r.cluster.Generation == cluster.Generation && maps.Equal(r.cluster.Labels, cluster.Labels)
	return sameCluster && slices.EqualFunc(r.revisions, want.Revisions, func(a revision, b render.Revision) bool { return a.name == b.Name })
}

func (r *request) pullSecretsOf(account string) []string {
	if it := r.post.item(address{r.key.Namespace, ref{accountKind, account}}); it != nil {
		return it.pullSecrets
	}
	return nil
}

// replaceNeeds keeps the verdicts on needs that are as they were, unless all are void.
func (r *request) replaceNeeds(uses map[ref]use, void bool) {
	if len(uses) == 0 && len(r.needs) == 0 {
		return
	}
	before := make(map[ref]*need, len(r.needs))
	for _, n := range r.needs {
		before[n.ref] = n
		if _, used := uses[n.ref]; !used {
			r.post.release(n)
		}
	}
	r.needs = make([]*need, 0, len(uses))
	waits := false
	for object, u := range uses {
		n := before[object]
		if n == nil || void || n.reason != u.reason || n.current != u.current || n.variant != u.variant {
			fresh := &need{ref: object, use: u, request: r, since: time.Now(), settled: u.reason == local}
			if n != nil && !fresh.settled {
				fresh.verdict = n.verdict // Its words stand until there are new ones.
			}
			n, waits = fresh, true
			r.post.add(n)
		}
		r.needs = append(r.needs, n)
	}
	slices.SortFunc(r.needs, func(a, b *need) int { return a.compare(b.ref) })
	if waits {
		time.AfterFunc(patience, r.losePatience)
	}
}

func (r *request) releaseNeeds() { r.replaceNeeds(nil, false) }

func (r *request) losePatience() {
	k := r.post.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	if slices.ContainsFunc(r.needs, func(n *need) bool { return !n.settled }) {
		k.wake(r.key)
	}
}

func (r *request) answer(m cluster.View, report *Report) {
	var notes, late, refusals []string
	var unsettled, blocked bool
	report.Warnings = append(report.Warnings, r.warnings...)
	for _, n := range r.needs {
		if n.warning != "" {
			report.Warnings = append(report.Warnings, n.warning)
		}
		if n.note != "" {
			notes = append(notes, n.note)
		}
		vital := n.current && !dispensable(n.kind)
		if vital && n.blocks && n.note != "" { // Without a note the cause is on the host, and the same for all members.
			refusals = append(refusals, n.note)
		}
		switch {
		case n.settled:
			blocked = blocked || vital && n.blocks
		case time.Since(n.since) < patience:
			unsettled = unsettled || n.current
			report.Provisional = true
		default:
			unsettled = unsettled || vital
			late = append(late, n.String())
		}
	}
	if len(late) > 0 {
		notes = append(notes, "waiting for "+util.JoinList(late, mostNotes))
	}
	ready := !unsettled && !blocked
	if !ready {
		// A copy that has this revision got it after its dependencies, so scaling it need not wait for another look.
		c := m.Objects.Get(r.key)
		ready = c != nil && c.Managed && c.Revision == r.revisions[0].name && (c.Replicas > 0 || !blocked)
	}
	if !ready || len(notes) > 0 {
		if report.Members == nil {
			report.Members = map[string]Arrival{}
		}
		arrival := Arrival{Ready: ready, Note: util.JoinClauses(notes, mostNotes)}
		if !ready {
			arrival.Refusal = util.JoinClauses(refusals, mostNotes)
		}
		report.Members[m.Name] = arrival
	}
}

// invalidate has the workload declare again, because its needs may have changed.
func (r *request) invalidate() {
	r.stale = true
	r.post.keeper.wake(r.key)
}

func (r *request) writesOn(connection *cluster.Connection) bool {
	return r.write && r.connection == connection
}

// knowsNeedsOf is true when the needs include all those of the revision. An account's pull secrets are unknown until
// it is settled.
func (r *request) knowsNeedsOf(name string) bool {
	return !r.stale && slices.ContainsFunc(r.revisions, func(rev revision) bool { return rev.name == name }) &&
		!slices.ContainsFunc(r.needs, func(n *need) bool { return n.kind == accountKind && !n.settled })
}
