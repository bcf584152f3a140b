package scheduler

import (
	"slices"
	"sort"

	"shoal.dev/shoal/scheduler/internal/webster"
)

func (p *allocation) domainOf(m *allocatedMember) string {
	if value, ok := m.Cluster.Labels[p.spec.Placement.Spread.TopologyKey]; ok {
		return value
	}
	return "member " + m.name
}

// applySpread caps each domain, and returns the number of replicas to divide, extras included.
func (p *allocation) applySpread(all []bounds) int {
	if p.minSurviving() == 0 {
		return p.replicas
	}
	if p.lostDomain() == "" {
		return p.capDomains(all)
	}

	// The other domains keep what they would have if the lost one were there. They get no extras for a second loss.
	withoutLoss := slices.Clone(all)
	for i := range withoutLoss {
		if b := &withoutLoss[i]; b.member.lostSince != nil && !b.member.unwanted {
			b.ceiling, b.capacity, b.preferredCap = b.member.maxReplicas, unbounded, unbounded
		}
	}
	divide(withoutLoss, p.capDomains(withoutLoss))
	kept := 0
	for i := range all {
		b := &all[i]
		b.floor = max(b.floor, min(withoutLoss[i].share, b.member.baseShare, b.fits()))
		b.start = max(b.start, b.floor)
		kept += b.floor
	}
	return max(p.replicas, kept)
}

// lostDomain names a domain that has lost a member, and has no other member to take its place.
func (p *allocation) lostDomain() string {
	usable := map[string]bool{}
	for _, m := range p.members {
		if m.state != ineligible && m.capacity > 0 && (m.readable || m.baseShare > 0) {
			usable[p.domainOf(m)] = true
		}
	}
	for _, m := range p.members {
		if m.lostSince != nil && !m.unwanted && !usable[p.domainOf(m)] {
			return p.domainOf(m)
		}
	}
	return ""
}

// capDomains finds the fewest replicas with which any one domain can be lost, and caps each domain at what may be
// lost. Where that cannot be done it caps nothing.
func (p *allocation) capDomains(all []bounds) (total int) {
	domains, room := map[string][]int{}, map[string]int{}
	mostRoom := 0
	for i, b := range all {
		name := p.domainOf(b.member)
		domains[name] = append(domains[name], i)
		takes := b.fits()
		if b.Weight == 0 {
			takes = min(takes, max(b.Min, b.start))
		}
		room[name] = min(unbounded, room[name]+takes)
		mostRoom = max(mostRoom, room[name])
	}
	surviving := p.minSurviving()
	suffices := func(each int) bool {
		placed := 0
		for _, r := range room {
			placed += min(r, each)
		}
		return placed >= each+surviving
	}

	least := max(0, p.replicas-surviving)
	most := max(least, min(mostRoom, surviving))
	if p.set != nil {
		most = least // Ordinals are identities, so there are no extras.
	}
	each := least + sort.Search(most-least+1, func(extra int) bool { return suffices(least + extra) })
	if each > most || p.set != nil && surviving > p.replicas {
		return p.replicas
	}
	for _, indexes := range domains {
		capDomain(all, indexes, each)
	}
	return each + surviving
}

// capDomain divides a domain's cap among its members, which are at those indexes.
func capDomain(all []bounds, indexes []int, total int) {
	members := make([]bounds, len(indexes))
	for i, index := range indexes {
		members[i] = all[index]
	}
	allocations := allocationsOf(members)
	left := keepStarts(members, allocations, total)
	for i := range members {
		members[i].Limit = members[i].fits()
	}
	webster.Fill(allocations, left)
	for i, index := range indexes {
		all[index].spreadCap = members[i].Count
	}
}
