package scheduler

import (
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// reservations asks for the room of the replicas that were found to fit, and that are going to be written.
func (p *report) reservations() []Claim {
	// The rest of such a workload's growth waits for a person, however long that takes.
	held := p.spec.Paused && p.rollout != nil || meta.IsStatusConditionTrue(p.status.Conditions, v1.ConditionStalled)
	all := make([]Claim, 0, count(p.members, func(m *reportedMember) bool { return m.share > 0 }))
	for _, m := range p.members {
		replicas := m.share - m.pending + when(m.trial, 1)
		switch {
		case m.writeProblem() != "" || m.DependenciesBlocked || !m.writable:
			replicas = min(replicas, m.replicas)
		case held && p.set != nil && p.set.Ordered && m.failing > 0:
			replicas = min(replicas, int(m.Pods.Bound)) // The set starts no further pod while one is failing.
		case held:
			replicas = min(replicas, max(m.target, m.replicasHigh))
		}
		r := Claim{Member: m.name, Replicas: int32(replicas), Placeholders: int32(m.placeholders), WantsMore: m.wantsRoom}
		if m.Placeholders.Unwritable {
			r.Placeholders = min(r.Placeholders, m.Placeholders.Replicas)
		}
		if m.readable && !p.writesBlocked() && (r.Replicas+r.Placeholders > 0 || r.WantsMore) {
			all = append(all, r)
		}
	}
	return all
}
