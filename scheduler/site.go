package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// standing says what a division may do with a member's share.
type standing int

const (
	// open members take whatever the rule gives them.
	open standing = iota
	// closed members take nothing new, and may give replicas up.
	closed
	// anchored members take nothing new, and give replicas up only when the workload is scaled down.
	anchored
	// fixed members keep exactly what they have.
	fixed
	// out members get nothing.
	out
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

// classify gives the site its standing: first by what the operator said, then by what can be seen of it.
func (p *plan) classify(s *site) {
	s.writable = s.known
	p.classifyByPlacement(s)
	switch {
	case !s.known:
		p.classifyUnseen(s)
	case p.frozen != nil:
		s.stand(fixed, v1.ReasonFrozen, "left as it is")
	case s.Conflict != "":
		s.writable = false
		s.stand(out, v1.ReasonConflict, fmt.Sprintf("%s; to take it over, run: shoal adopt %s -n %s",
			s.Conflict, p.Workload.GetName(), p.Workload.GetNamespace()))
	case s.Cluster.Spec.Suspend:
		s.writable = false
		if !s.fenced {
			s.stand(fixed, v1.ReasonSuspended, "the member is suspended")
		}
	case s.standing == out:
	case s.lostAt != nil && !p.stable(s):
		s.writable = false
		s.stand(out, v1.ReasonSettling, "back, and left as it is until "+clock(s.Clocks.StableAt.Time))
	case s.BadOverride != "":
		s.writable = false
		s.stand(fixed, v1.ReasonInvalidOverride, s.BadOverride)
	case s.standing == open && s.Lacks != "":
		s.stand(closed, v1.ReasonMissingDependency, "takes no replicas without "+s.Lacks)
	default:
		s.reluctant = !p.stable(s)
	}
}

func (s *site) stand(standing standing, reason v1.ShareReason, why string) {
	s.standing, s.reason, s.why = standing, reason, why
}

func (p *plan) stable(s *site) bool { return s.Clocks.StableAt == nil || p.due(s.Clocks.StableAt.Time) }

func (p *plan) classifyByPlacement(s *site) {
	taint := worstTaint(s.Cluster, p.spec.Placement.Tolerations)
	switch {
	case s.Cluster.Name == "":
		s.stand(out, v1.ReasonRemoved, "removed from the fleet without a fence, so its ordinals stay reserved; "+
			"to free them, create the MemberCluster again and fence it")
	case taint != nil && taint.Key == v1.TaintFenced:
		s.fenced = true
		s.stand(out, v1.ReasonFenced, "fenced")
	case s.entry == nil:
		s.stand(out, v1.ReasonNotSelected, "the placement leaves it out")
	case !AllowsNamespace(s.Cluster, p.Workload.GetNamespace()):
		s.stand(out, v1.ReasonNamespaceNotAllowed, "its allowedNamespaces lack "+p.Workload.GetNamespace())
	case taint == nil:
	case taint.Effect != corev1.TaintEffectNoExecute:
		s.stand(closed, v1.ReasonTainted, describeTaint(taint)+": takes nothing new")
	case taint.Key == v1.TaintDrained && p.hasData && s.held > 0:
		s.stand(anchored, v1.ReasonHoldsData, "drained, but replicas with data move only by a Migration or a fence")
	default:
		s.stand(out, v1.ReasonTainted, describeTaint(taint))
	}
	s.unwanted = s.standing == out
}

func describeTaint(taint *corev1.Taint) string {
	if word, ours := strings.CutPrefix(taint.Key, "shoal.dev/"); ours {
		return word
	}
	return "has the taint " + taint.ToString()
}

// classifyUnseen keeps an unread member's share until it is lost.
func (p *plan) classifyUnseen(s *site) {
	if s.standing == out {
		return
	}
	if s.Contact != Silent {
		if s.lostAt != nil && s.held == 0 {
			s.stand(out, v1.ReasonLost, "lost, and cannot be read yet: "+s.Problem)
		} else {
			s.stand(anchored, v1.ReasonUnknown, "keeps its share, but cannot be read: "+s.Problem)
		}
		return
	}

	since := "silent"
	if s.Clocks.SilentSince != nil {
		since += " since " + clock(s.Clocks.SilentSince.Time)
	}
	at, running := p.failoverTime(s)
	switch {
	case s.lostAt != nil || p.automatic && running && p.due(at):
		if s.lostAt == nil && s.held > 0 {
			s.lostAt = stamp(p.Now)
		}
		s.stand(out, v1.ReasonLost, "lost: "+since)
	case p.hasData && !p.automatic:
		s.stand(anchored, v1.ReasonUnknown, since+"; its share has data, and waits for a fence")
	case !p.automatic:
		s.stand(anchored, v1.ReasonUnknown, since+"; failover is Manual, so its share waits for a drain or a fence")
	case !running:
		s.stand(anchored, v1.ReasonUnknown, since+"; failover waits until another member answers")
	case s.Clocks.FailoverHeldUntil != nil:
		s.stand(anchored, v1.ReasonUnknown, since+"; most regions fell silent together, so failover is held until "+
			clock(at)+", unless it is drained")
	default:
		s.stand(anchored, v1.ReasonUnknown, since+"; fails over at "+clock(at))
	}
}

// failoverTime is when a silent member counts as lost, if its clock runs.
func (p *plan) failoverTime(s *site) (at time.Time, running bool) {
	if s.Clocks.FailoverClockStart == nil {
		return at, false
	}
	at = s.Clocks.FailoverClockStart.Add(p.failoverAfter)
	if held := s.Clocks.FailoverHeldUntil; held != nil && held.After(at) {
		at = held.Time
	}
	return at, true
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// stamp and microStamp round as storage does, so that a status that is read back equals the one written.
func stamp(t time.Time) *metav1.Time { return &metav1.Time{Time: t.Truncate(time.Second)} }

func microStamp(t time.Time) *metav1.MicroTime {
	return &metav1.MicroTime{Time: t.Truncate(time.Microsecond)}
}
