package scheduler

import (
	"cmp"
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const highestWeight = 1_000_000

// applyPolicy expresses Capacity and Packed as weights and tiers, so that one rule divides for every policy.
func (p *allocation) applyPolicy(all []bounds) {
	if p.policy == v1.PolicyWeighted {
		return
	}
	var candidates []*bounds
	for i := range all {
		if all[i].Weight > 0 && all[i].ceiling > 0 {
			candidates = append(candidates, &all[i])
		}
	}
	if p.policy == v1.PolicyPacked {
		pack(candidates)
		return
	}
	byTier := map[int][]*bounds{}
	for _, b := range candidates {
		byTier[b.Tier] = append(byTier[b.Tier], b)
	}
	for _, tier := range byTier {
		p.weighByRoom(tier)
	}
}

// pack gives each member a tier of its own: first those that have the most already, then those with the most room.
func pack(candidates []*bounds) {
	slices.SortFunc(candidates, func(a, b *bounds) int {
		return cmp.Or(cmp.Compare(a.Tier, b.Tier), cmp.Compare(b.start, a.start), cmp.Compare(b.fits(), a.fits()),
			cmp.Compare(a.TieBreak, b.TieBreak))
	})
	for rank, b := range candidates {
		b.Tier = rank
	}
}

// weighByRoom weighs members by how many replicas fit. Rounding to the nearest would send every small workload to
// the member with the most room, so each member's exact part is rounded at a point that the workload's hash picks.
func (p *allocation) weighByRoom(candidates []*bounds) {
	var rooms, measured int64
	for _, b := range candidates {
		if b.capacity < unbounded {
			rooms += int64(b.capacity)
			measured++
		}
	}
	// Unknown or unbounded room counts as the average of the rest.
	average := max(1, rooms/max(1, measured))
	total := rooms + average*(int64(len(candidates))-measured)
	if total == 0 {
		return
	}

	replicas := max(1, p.replicas)
	edge := float64(newHash(p.namespace, p.Workload.GetName()).sum()>>11) / (1 << 53)
	for _, b := range candidates {
		room := int64(b.capacity)
		if room >= unbounded {
			room = average
		}
		next := edge + float64(replicas)*float64(room)/float64(total)
		b.Weight = max(1, (int(next)-int(edge))*(highestWeight/replicas))
		edge = next
	}
}
