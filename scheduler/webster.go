package scheduler

import (
	"cmp"
	"slices"
)

// unbounded stands for no limit. It is far above any count that the API accepts, and sums of it do not overflow.
const unbounded = 1 << 30

// seat is one member's place in a division.
type seat struct {
	count  int
	weight int
	min    int
	tier   int
	tie    uint64
	// limit is how high the next fill may raise count.
	limit int
}

// turn is one replica's place in the order of the division rule.
type turn struct {
	*seat
	// index counts the seat's replicas before this one.
	index int
}

// turn is that of the seat's next replica or, at an offset of -1, of its last.
func (s *seat) turn(offset int) turn { return turn{s, s.count + offset} }

func (a turn) before(b turn) bool {
	aMin, bMin := a.index < a.min, b.index < b.min
	if aMin != bMin {
		return aMin
	}
	if !aMin && a.tier != b.tier {
		return a.tier < b.tier
	}
	return quotient{a.weight, a.index, a.tie}.beats(quotient{b.weight, b.index, b.tie})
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

// fill hands out up to n replicas in the order of the division rule, and returns how many found no seat.
func fill(seats []*seat, n int) int {
	if !slices.ContainsFunc(seats, func(s *seat) bool { return s.count < s.limit }) {
		return n
	}
	open := make([]bid, 0, len(seats))
	gather := func(bidOf func(*seat) bid) []bid {
		open = open[:0]
		for _, s := range seats {
			if b := bidOf(s); b.weight > 0 && b.limit > s.count {
				open = append(open, b)
			}
		}
		return open
	}
	if slices.ContainsFunc(seats, func(s *seat) bool { return s.count < s.min }) {
		n = apportion(gather(func(s *seat) bid { return bid{s, s.weight, min(s.min, s.limit)} }), n)
		n = apportion(gather(func(s *seat) bid { return bid{s, 1, min(s.min, s.limit)} }), n)
	}

	rest := gather(func(s *seat) bid { return bid{s, s.weight, s.limit} })
	slices.SortFunc(rest, func(a, b bid) int { return cmp.Compare(a.tier, b.tier) })
	for len(rest) > 0 && n > 0 {
		end := 1
		for end < len(rest) && rest[end].tier == rest[0].tier {
			end++
		}
		n = apportion(rest[:end], n)
		rest = rest[end:]
	}
	return n
}

// retain is fill for replicas that already run: those of seats without weight are kept too, last of all. Filling
// from below up to what runs gives the same result as removing in the mirror order.
func retain(seats []*seat, n int) int {
	n = fill(seats, n)
	var open []bid
	for _, s := range seats {
		if s.limit > s.count {
			open = append(open, bid{s, 1, s.limit})
		}
	}
	return apportion(open, n)
}
