package scheduler

import "slices"

// A StatefulSet is updated by lowering each member's partition one ordinal at a time. So every pod waits for the
// health of the whole fleet, and not only for that of its own member.

// lowestPartition is how many of the member's ordinals lie below the workload's own partition.
func (p *revisions) lowestPartition(m *observedMember) int {
	if p.set == nil || m.Copy == nil || !p.replacesPods || p.goal == p.lastGood {
		return 0
	}
	return min(m.replicas, max(0, p.set.Start+p.set.Partition-int(m.Copy.FirstOrdinal)))
}

// partitionDone is true when the member has carried out its present partition, and all its pods are available.
func (m *observedMember) partitionDone() bool {
	return m.Copy.Observed && int(m.Copy.Updated) >= m.replicas-int(m.Copy.Partition) && m.available >= m.replicas && m.readyFrom(0)
}

// readyFrom is true if no pod from that index in the member's range on is unready. The copy's counts cannot tell,
// because they include the pods that have yet to stop.
func (m *observedMember) readyFrom(index int) bool {
	rest := ordinalRange{m.running().start + index, m.running().end}
	return !slices.ContainsFunc(m.Pods.Ordinals, func(pod OrdinalPod) bool { return !pod.Ready && rest.has(int(pod.Ordinal)) })
}

// waitsForOtherMembers is true when only another member keeps this one from replacing its next pod. Its timeout does
// not apply meanwhile.
func (p *revisions) waitsForOtherMembers(m *observedMember, c copyRevision) bool {
	return p.set != nil && m.Copy != nil && m.Copy.Revision == c.revision && m.partitionDone() &&
		(p.spec.Paused || p.waitToReplaceOrdinal().waiting())
}

func (p *revisions) waitToReplaceOrdinal() wait { return p.waitForOrdinalsExcept("") }

// waitForOrdinalsExcept waits for every ordinal to be available, other than those of the named member.
func (p *revisions) waitForOrdinalsExcept(member string) wait {
	for _, m := range p.members {
		switch {
		case m.name == member:
		case m.Contact == Connecting && p.connecting, !m.readable && !m.fenced && m.lastShare > 0 && m.lostAt == nil:
			return wait{reason: rolloutAfterUnknownOrdinals, member: m.name}
		case m.readable && !m.fenced && (m.available < m.replicasHigh || !m.readyFrom(0)):
			return wait{reason: rolloutAfterOrdinalsAvailable, member: m.name}
		}
	}
	return wait{}
}
