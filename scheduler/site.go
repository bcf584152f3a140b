package scheduler

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// site is the working state of one member in one plan.
type site struct {
	*Member
	name string
	// last is the member's entry in the last status; never nil.
	last  *v1.ClusterStatus
	entry *v1.ClusterEntry
	// order is the entry's place in the placement.
	order int

	standing standing
	// reason and why explain a standing other than open; divide explains the rest.
	reason v1.ShareReason
	why    string
	// known is true when the member is read, and writable when it may be written too.
	known, writable bool
	// unwanted is true when the member should not even keep a copy.
	unwanted bool
	fenced   bool
	lostAt   *metav1.Time
	// reluctant members grow only by what fits nowhere else.
	reluctant bool

	// count is the copy's replica count. A write that is not settled may leave anything from low to high.
	count, low, high int
	ready, available int
	write            *v1.RecordedWrite
	// inDoubt is true when an earlier write may still land.
	inDoubt bool
	// held is the share from which a division that keeps replicas in place starts.
	held int

	// capacity is the most replicas that fit, and stuck the number asked of the member that will not run there.
	capacity, stuck int
	lostPods        int
	full            *v1.ObservedLimit

	seat
	max, spreadCap               int
	share, pending               int
	hotStandby, placeholders     int
	atCapacity, wantsRoom        bool
	ordinals, claimed, nextRange span
	keepsClaims, startsEmpty     bool

	update    *v1.ClusterUpdate
	revision  string
	partition int
	// target is the count that is safe now.
	target int
	drift  *v1.Drift
	// waits says what keeps the member from its share.
	waits string
}

var noHistory = v1.ClusterStatus{}

// survey makes a site of each member that concerns the workload.
func (p *plan) survey() {
	history := make(map[string]*v1.ClusterStatus, len(p.last.Clusters))
	for i := range p.last.Clusters {
		if entry := &p.last.Clusters[i]; entry.Reason != v1.ReasonNotJoined {
			history[entry.Name] = entry
		}
	}
	sites := make([]site, 0, len(p.Members)+len(history))
	for i := range p.Members {
		m := &p.Members[i]
		name := m.Cluster.Name
		order, last := p.entries.find(m.Cluster), cmp.Or(history[name], &noHistory)
		delete(history, name)
		holds := m.Copy != nil || m.Unsettled != nil || m.Placeholders.Replicas > 0
		if m.Contact != Answering {
			holds = last.Replicas > 0 || last.DesiredReplicas > 0
		}
		if order >= 0 || holds || last.ClaimedOrdinals != nil || last.Ordinals != nil {
			sites = append(sites, site{Member: m, name: name, last: last, order: order})
		}
	}
	for name, last := range history {
		if last.Reason != v1.ReasonFenced && (last.ClaimedOrdinals != nil || spanOf(last.Ordinals).size() > 0) {
			removed := &Member{Cluster: &v1.MemberCluster{}, Contact: Unreadable}
			sites = append(sites, site{Member: removed, name: name, last: last, order: -1})
		}
	}

	p.sites = make([]*site, len(sites))
	for i := range sites {
		s := &sites[i]
		p.sites[i] = s
		p.read(s)
		p.classify(s)
		p.connecting = p.connecting ||
			s.Contact == Connecting && (s.last != &noHistory || AllowsNamespace(s.Cluster, p.Workload.GetNamespace()))
	}
	if len(history) > 0 {
		slices.SortFunc(p.sites, func(a, b *site) int { return strings.Compare(a.name, b.name) })
	}
}

// read takes the site's figures from its entry, its copy and the last status.
func (p *plan) read(s *site) {
	s.max = unbounded
	if s.order >= 0 {
		s.entry = &p.entries.list[s.order]
		s.weight, s.min, s.tier = int(ptr.Deref(s.entry.Weight, 1)), int(s.entry.MinReplicas), int(s.entry.Tier)
		s.max = int(ptr.Deref(s.entry.MaxReplicas, unbounded))
		if s.entry.FirstOrdinal != nil {
			s.max = min(s.max, p.blockSize(*s.entry.FirstOrdinal))
		}
	}
	s.tie = hashOf(p.Workload.GetNamespace(), p.Workload.GetName(), s.name)
	s.held = int(s.last.DesiredReplicas - s.last.StandbyReplicas)
	s.lostAt, s.write, s.full, s.drift = s.last.LostAt, s.last.Write, s.last.Full, s.last.Drift
	s.known = s.Contact == Answering
	if !s.known {
		s.Member = &Member{Cluster: s.Cluster, Contact: s.Contact, Problem: s.Problem, Clocks: s.Clocks}
		return
	}
	if s.Conflict != "" {
		s.Member = &Member{Cluster: s.Cluster, Clocks: s.Clocks, Conflict: s.Conflict} // Its pods are not the workload's.
	}

	if c := s.Copy; c != nil {
		s.count = int(c.Replicas)
		live := int(s.Pods.Ready) - s.strandedReady()
		s.ready, s.available = min(int(c.Ready), live), min(int(c.Available), live)
		if s.last == &noHistory || c.Adopting || p.last.Frozen != nil {
			s.held = s.count
		}
	} else if s.last.ClaimedOrdinals == nil {
		s.write = nil
	}

	s.low, s.high = s.count, s.count
	if s.write != nil && (s.Copy == nil || s.Copy.Serial <= s.write.Serial) {
		s.inDoubt, s.low = true, min(s.low, int(s.write.Replicas))
	}
	if w := s.Unsettled; w != nil {
		s.inDoubt, s.low, s.high = true, min(s.low, int(w.Replicas)), max(s.high, int(w.Replicas))
	}
	s.target = s.count
}

// strandedReady counts the pods that still claim to be Ready on a node that is not.
func (s *site) strandedReady() (n int) {
	for _, pod := range s.Pods.Stranded {
		n += when(pod.Ready, 1)
	}
	return n
}
