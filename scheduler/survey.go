package scheduler

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/utils/ptr"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// noHistory is the last entry of every member that had none.
var noHistory = v1.ClusterStatus{}

// sitePool saves allocating and collecting the sites, which would be most of a plan's cost.
var sitePool = sync.Pool{New: func() any { return new([]site) }}

// survey makes a site of each member that concerns the workload, in the order of their names.
func (p *plan) survey(storage *[]site) {
	sites, history := slices.Grow((*storage)[:0], len(p.Members)), p.history()
	// A member that has left the fleet keeps a site for as long as its ordinals are reserved.
	takeRemoved := func(before string) {
		for ; len(history) > 0 && (before == "" || history[0].Name < before); history = history[1:] {
			if last := &history[0]; last.Reason != v1.ReasonFenced && holdsOrdinals(last) {
				removed := &Member{Cluster: &v1.MemberCluster{}, Contact: Unreadable}
				sites = append(sites, site{Member: removed, name: last.Name, last: last, order: -1})
			}
		}
	}
	for i := range p.Members {
		m, last := &p.Members[i], &noHistory
		name := m.Cluster.Name
		takeRemoved(name)
		if len(history) > 0 && history[0].Name == name {
			last, history = &history[0], history[1:]
		}
		holds := m.Copy != nil || m.Unsettled != nil && m.Conflict == "" || m.Placeholders.Replicas > 0
		if m.Contact != Answering {
			holds = last.Replicas > 0 || last.DesiredReplicas > 0
		}
		if order := p.entries.Find(m.Cluster); order >= 0 || holds || holdsOrdinals(last) {
			sites = append(sites, site{Member: m, name: name, last: last, order: order})
		}
	}
	takeRemoved("")

	*storage = sites
	p.sites = make([]*site, len(sites))
	tie := newHash(p.Workload.GetNamespace(), p.Workload.GetName())
	for i := range sites {
		s := &sites[i]
		p.sites[i] = s
		s.tie = tie.add(s.name).sum()
		p.readEntry(s)
		p.readCopy(s)
		p.classify(s)
		if s.Contact == Connecting && (s.last != &noHistory || kinds.AllowsNamespace(s.Cluster, p.namespace)) {
			p.connecting = true
		}
	}
}

func holdsOrdinals(entry *v1.ClusterStatus) bool {
	return entry.ClaimedOrdinals != nil || entry.Ordinals != nil
}

// history is the last status's entries for members, by name.
func (p *plan) history() []v1.ClusterStatus {
	entries := p.last.Clusters
	for i := range entries {
		if entries[i].Reason == v1.ReasonNotJoined || i > 0 && entries[i-1].Name > entries[i].Name {
			entries = slices.DeleteFunc(slices.Clone(entries), func(e v1.ClusterStatus) bool { return e.Reason == v1.ReasonNotJoined })
			slices.SortFunc(entries, func(a, b v1.ClusterStatus) int { return strings.Compare(a.Name, b.Name) })
			break
		}
	}
	return entries
}

// readEntry takes the site's weight and bounds from the placement.
func (p *plan) readEntry(s *site) {
	s.max = unbounded
	if s.order >= 0 {
		s.entry = &p.entries.List[s.order]
		s.weight, s.min, s.tier = int(ptr.Deref(s.entry.Weight, 1)), int(s.entry.MinReplicas), int(s.entry.Tier)
		s.max = int(ptr.Deref(s.entry.MaxReplicas, unbounded))
		if s.entry.FirstOrdinal != nil {
			s.max = min(s.max, p.blockSize(*s.entry.FirstOrdinal))
		}
	}
}

// readCopy takes the site's figures from its copy and the last status.
func (p *plan) readCopy(s *site) {
	s.held = int(s.last.DesiredReplicas - s.last.StandbyReplicas)
	s.lostAt, s.write, s.full, s.drift = s.last.LostAt, s.last.Write, s.last.Full, s.last.Drift
	s.regrowth, s.unavailable = s.last.Regrowth, s.last.Unavailable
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
		live := s.readyOnLiveNodes()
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
	p.followRegrowth(s)
}
