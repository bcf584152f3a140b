// Package webster divides replicas by Webster's method, within minimums, tiers and limits. Its cost depends on the
// number of members, and not on that of replicas.
package webster

import (
	"cmp"
	"slices"
)

// Unbounded stands for no limit. It is far above any count that the API accepts, and sums of it do not overflow.
const Unbounded = 1 << 30

// Allocation is one member's part in a division.
type Allocation struct {
	Count int
	// Replicas go first to allocations below their Min, then to the lowest Tier, and there by Weight.
	Min, Tier, Weight int
	// TieBreak orders allocations that are otherwise equal.
	TieBreak uint64
	// Limit is how high the next Fill may raise Count.
	Limit int
}

// Turn is one replica's place in the order of the division rule.
type Turn struct {
	*Allocation
	// index counts the allocation's replicas before this one.
	index int
}

// NextTurn is the turn of the replica that the allocation would get next.
func (s *Allocation) NextTurn() Turn { return Turn{s, s.Count} }

// LastTurn is the turn of the last replica that it got.
func (s *Allocation) LastTurn() Turn { return Turn{s, s.Count - 1} }

// Before reports whether a is served first.
func (a Turn) Before(b Turn) bool {
	aMin, bMin := a.index < a.Min, b.index < b.Min
	if aMin != bMin {
		return aMin
	}
	if !aMin && a.Tier != b.Tier {
		return a.Tier < b.Tier
	}
	return quotient{a.Weight, a.index, a.TieBreak}.beats(quotient{b.Weight, b.index, b.TieBreak})
}

// quotient is weight/(2*count+1). Among equals the lower count wins, and then the lower tie.
type quotient struct {
	weight, count int
	tie           uint64
}

func (a quotient) beats(b quotient) bool {
	lead := int64(a.weight)*int64(2*b.count+1) - int64(b.weight)*int64(2*a.count+1)
	return lead > 0 || lead == 0 && (a.count < b.count || a.count == b.count && a.tie < b.tie)
}

// Fill hands out up to n replicas in the order of the division rule, and returns how many found no allocation.
func Fill(allocations []*Allocation, n int) int {
	if !slices.ContainsFunc(allocations, func(s *Allocation) bool { return s.Count < s.Limit }) {
		return n
	}
	candidates := make([]candidate, 0, len(allocations))
	gather := func(candidateOf func(*Allocation) candidate) []candidate {
		candidates = candidates[:0]
		for _, s := range allocations {
			if b := candidateOf(s); b.weight > 0 && b.limit > s.Count {
				candidates = append(candidates, b)
			}
		}
		return candidates
	}
	if slices.ContainsFunc(allocations, func(s *Allocation) bool { return s.Count < s.Min }) {
		n = apportion(gather(func(s *Allocation) candidate { return candidate{s, s.Weight, min(s.Min, s.Limit)} }), n)
		n = apportion(gather(func(s *Allocation) candidate { return candidate{s, 1, min(s.Min, s.Limit)} }), n)
	}

	rest := gather(func(s *Allocation) candidate { return candidate{s, s.Weight, s.Limit} })
	slices.SortFunc(rest, func(a, b candidate) int { return cmp.Compare(a.Tier, b.Tier) })
	for len(rest) > 0 && n > 0 {
		end := 1
		for end < len(rest) && rest[end].Tier == rest[0].Tier {
			end++
		}
		n = apportion(rest[:end], n)
		rest = rest[end:]
	}
	return n
}

// Retain is Fill for replicas that already run: those of allocations without weight are kept too, last of all. Filling
// from below up to what runs gives the same result as removing in the mirror order.
func Retain(allocations []*Allocation, n int) int {
	n = Fill(allocations, n)
	var candidates []candidate
	for _, s := range allocations {
		if s.Limit > s.Count {
			candidates = append(candidates, candidate{s, 1, s.Limit})
		}
	}
	return apportion(candidates, n)
}
