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
		n, rest = apportion(rest[:end], n), rest[end:]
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

// bid is a seat with the weight and limit that hold for one round.
type bid struct {
	*seat
	weight int
	limit  int
}

func (b *bid) next() quotient { return quotient{b.weight, b.count, b.tie} }

// scaleBits is the precision of the bisection. It exceeds any weight, so one tick adds at most one replica to a seat.
const scaleBits = 20

// at is the seat's count once every replica whose quotient weight/(2k+1) is at least 2^scaleBits/ticks is handed out.
func (b *bid) at(ticks int64) int {
	odd := int64(b.weight) * ticks >> scaleBits
	return max(b.count, int(min((odd+1)/2, int64(b.limit))))
}

// apportion is Webster's method. It bisects for a quotient above which all replicas can be handed out at once, and
// steps only through the few that remain.
func apportion(bids []bid, n int) int {
	if n <= 0 || len(bids) == 0 {
		return n
	}
	var space, held, weights int64
	for _, b := range bids {
		space, held, weights = space+int64(b.limit-b.count), held+int64(b.count), weights+int64(b.weight)
	}
	if space <= int64(n) {
		for _, b := range bids {
			b.count = b.limit
		}
		return n - int(space)
	}

	const mostTicks = 1 << 42
	added := func(ticks int64) (sum int64) {
		for i := range bids {
			sum += int64(bids[i].at(ticks) - bids[i].count)
		}
		return sum
	}
	// Unless bounds interfere, the answer lies within one replica a seat of the exact proportion.
	ticksFor := func(total int64) int64 { return min(max(0, total<<(scaleBits+1))/weights+1, mostTicks) }
	exact, slack := held+int64(n), int64(len(bids))
	low, high, left := int64(0), ticksFor(exact+slack), int64(n)
	if sum := added(ticksFor(exact - slack)); sum <= int64(n) {
		low, left = ticksFor(exact-slack), int64(n)-sum
	}
	for high < mostTicks && added(high) <= int64(n) {
		high *= 2
	}
	// Equal weights never part, however close the bounds come, so a few halvings in vain end the search.
	for inVain := 0; high-low > 1 && left > 2 && (inVain < 4 || left > slack); inVain++ {
		middle := (low + high) / 2
		if sum := added(middle); sum <= int64(n) {
			if int64(n)-sum < left {
				inVain = -1
			}
			low, left = middle, int64(n)-sum
		} else {
			high = middle
		}
	}

	queue := bids[:0]
	for _, b := range bids {
		if b.count = b.at(low); b.count < b.limit {
			queue = append(queue, b)
		}
	}
	handOut(queue, int(left))
	return 0
}

// handOut gives n replicas, one at a time, to the top of a heap of the bids. They have the space for them.
func handOut(heap []bid, n int) {
	for i := len(heap)/2 - 1; i >= 0 && n > 0; i-- {
		sink(heap, i)
	}
	for range n {
		if heap[0].count++; heap[0].count == heap[0].limit {
			heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
		sink(heap, 0)
	}
}

func sink(heap []bid, i int) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].next().beats(heap[child].next()) {
			child++
		}
		if !heap[child].next().beats(heap[i].next()) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}
