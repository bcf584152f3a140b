package scheduler

import (
	"cmp"
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const heaviestWeight = 1_000_000

// applyPolicy expresses Capacity and Packed as weights and tiers, so that one rule divides for every policy.
func (p *plan) applyPolicy(all []bounds) {
	if p.policy == v1.PolicyWeighted {
		return
	}
	var takers []*bounds
	for i := range all {
		if all[i].weight > 0 && all[i].most > 0 {
			takers = append(takers, &all[i])
		}
	}
	if p.policy == v1.PolicyPacked {
		pack(takers)
		return
	}
	byTier := map[int][]*bounds{}
	for _, b := range takers {
		byTier[b.tier] = append(byTier[b.tier], b)
	}
	for _, tier := range byTier {
		p.weighByRoom(tier)
	}
}

// pack gives each member a tier of its own: first those that hold the most already, then the roomiest.
func pack(takers []*bounds) {
	slices.SortFunc(takers, func(a, b *bounds) int {
		return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(b.start, a.start), cmp.Compare(b.fits(), a.fits()),
			cmp.Compare(a.tie, b.tie))
	})
	for rank, b := range takers {
		b.tier = rank
	}
}

// weighByRoom weighs members by how many replicas fit. Rounding to the nearest would send every small workload to
// the roomiest member, so each member's exact part is rounded at a point that the workload's hash picks.
func (p *plan) weighByRoom(takers []*bounds) {
	var rooms, measured int64
	for _, b := range takers {
		if b.capacity < unbounded {
			rooms += int64(b.capacity)
			measured++
		}
	}
	// Unknown or unbounded room counts as the average of the rest.
	average := max(1, rooms/max(1, measured))
	total := rooms + average*(int64(len(takers))-measured)
	if total == 0 {
		return
	}

	replicas := max(1, p.replicas)
	edge := float64(newHash(p.namespace, p.Workload.GetName()).sum()>>11) / (1 << 53)
	for _, b := range takers {
		room := int64(b.capacity)
		if room >= unbounded {
			room = average
		}
		next := edge + float64(replicas)*float64(room)/float64(total)
		b.weight = max(1, (int(next)-int(edge))*(heaviestWeight/replicas))
		edge = next
	}
}
