package scheduler

import (
	"fmt"
	"sort"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// minSurviving is how many replicas must outlast the loss of a domain.
func (p *plan) minSurviving() int {
	if p.spec.Placement.Spread == nil || p.replicas == 0 {
		return 0
	}
	return portion(p.spec.Placement.Spread.MinSurviving, "100%", p.replicas, true)
}

func (p *plan) domainOf(s *site) string {
	if value, ok := s.Cluster.Labels[p.spec.Placement.Spread.TopologyKey]; ok {
		return value
	}
	return "member " + s.name
}

// applySpread caps each domain, and returns the number of replicas to divide, extras included.
func (p *plan) applySpread(all []bounds) int {
	if p.minSurviving() == 0 {
		return p.replicas
	}
	if p.lostDomain() == "" {
		return p.capDomains(all)
	}

	// The survivors keep what they would hold beside the lost domain, and get no extras for a second loss.
	whole := make([]bounds, len(all))
	for i, b := range all {
		if b.lostAt != nil && !b.unwanted {
			b.most = b.max
			b.site = &site{Member: b.Member, name: b.name, seat: b.seat, capacity: unbounded, spreadCap: unbounded}
		}
		whole[i] = b
	}
	settle(whole, p.capDomains(whole))
	kept := 0
	for i := range all {
		b := &all[i]
		b.floor = max(b.floor, min(whole[i].share, b.held, b.fits()))
		b.start, b.spreadCap = max(b.start, b.floor), unbounded
		kept += b.floor
	}
	return max(p.replicas, kept)
}

// lostDomain names a domain that has lost a member and has no other to take its place.
func (p *plan) lostDomain() string {
	usable := map[string]bool{}
	for _, s := range p.sites {
		if s.standing != out && s.capacity > 0 && (s.known || s.held > 0) {
			usable[p.domainOf(s)] = true
		}
	}
	for _, s := range p.sites {
		if s.lostAt != nil && !s.unwanted && !usable[p.domainOf(s)] {
			return p.domainOf(s)
		}
	}
	return ""
}

// capDomains finds the fewest replicas with which any one domain can be lost, and caps each domain at what may be
// lost. Where that cannot be done it caps nothing.
func (p *plan) capDomains(all []bounds) (total int) {
	domains, room := map[string][]bounds{}, map[string]int{}
	roomiest := 0
	for _, b := range all {
		name := p.domainOf(b.site)
		domains[name] = append(domains[name], b)
		takes := b.fits()
		if b.weight == 0 {
			takes = min(takes, max(b.min, b.start))
		}
		room[name] = min(unbounded, room[name]+takes)
		roomiest = max(roomiest, room[name])
	}
	surviving := p.minSurviving()
	holds := func(each int) bool {
		sum := 0
		for _, r := range room {
			sum += min(r, each)
		}
		return sum >= each+surviving
	}

	least := max(0, p.replicas-surviving)
	most := max(least, min(roomiest, surviving))
	if p.set != nil {
		most = least // Ordinals are identities, so there are no extras.
	}
	each := least + sort.Search(most-least+1, func(extra int) bool { return holds(least + extra) })
	if each > most || p.set != nil && surviving > p.replicas {
		return p.replicas
	}

	for _, members := range domains {
		seats := seatsOf(members)
		left := keepStarts(members, seats, each)
		for i := range members {
			members[i].limit = members[i].fits()
		}
		fill(seats, left)
		for _, b := range members {
			b.spreadCap = b.seat.count
		}
	}
	return each + surviving
}

// survivable says whether the shares, as far as they fit in members that answer, outlast the loss of any one domain.
func (p *plan) survivable() metav1.Condition {
	held, total, largest := map[string]int{}, 0, ""
	for _, s := range p.sites {
		if s.known && !s.fenced {
			name := p.domainOf(s)
			held[name] += s.share - s.pending
			total += s.share - s.pending
			if held[name] > held[largest] {
				largest = name
			}
		}
	}
	left, needed := total-held[largest], p.minSurviving()
	if left >= needed {
		return condition(v1.ConditionSurvivable, true, "Spread",
			fmt.Sprintf("after the loss of any one domain at least %d of the %d needed remain", left, needed))
	}

	short := fmt.Sprintf("the loss of %s would leave %d of the %d needed", largest, left, needed)
	if total == 0 {
		short = "no replica has a place"
	}
	switch lost := p.lostDomain(); {
	case lost != "":
		return condition(v1.ConditionSurvivable, false, "DomainLost", lost+" is lost; "+short)
	case p.anySite(func(s *site) bool { return !s.known && s.share > 0 }):
		return condition(v1.ConditionSurvivable, false, "MemberUnknown", "a member cannot be read; without it, "+short)
	case p.set != nil:
		return condition(v1.ConditionSurvivable, false, "NoExtras", short+"; a FleetStatefulSet gets no extra replicas")
	}
	return condition(v1.ConditionSurvivable, false, "TooLittleRoom",
		fmt.Sprintf("%s; other domains need room for %d more", short, needed-left))
}
