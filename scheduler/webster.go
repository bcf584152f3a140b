package scheduler

import (
	"cmp"
	"container/heap"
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
	return compareQuotients(a.weight, a.index, a.tie, b.weight, b.index, b.tie) < 0
}

// compareQuotients puts first the higher weight/(2*count+1), then the lower count, then the lower tie.
func compareQuotients(aWeight, aCount int, aTie uint64, bWeight, bCount int, bTie uint64) int {
	if c := cmp.Compare(int64(bWeight)*int64(2*aCount+1), int64(aWeight)*int64(2*bCount+1)); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(aCount, bCount), cmp.Compare(aTie, bTie))
}

// fill hands out up to n replicas in the order of the division rule, and returns how many found no seat.
func fill(seats []*seat, n int) int {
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
	n = apportion(gather(func(s *seat) bid { return bid{s, s.weight, min(s.min, s.limit)} }), n)
	n = apportion(gather(func(s *seat) bid { return bid{s, 1, min(s.min, s.limit)} }), n)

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

// scaleBits is the precision of the bisection. It exceeds any weight, so one tick adds at most one replica to a seat.
const scaleBits = 20

// at is the seat's count once every replica whose quotient weight/(2k+1) is at least 2^scaleBits/ticks is handed out.
func (b bid) at(ticks int64) int {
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
		for _, b := range bids {
			sum += int64(b.at(ticks) - b.count)
		}
		return sum
	}
	low, high, left := int64(0), min((2*(held+int64(n))<<scaleBits)/weights+1, mostTicks), int64(n)
	for high < mostTicks && added(high) <= int64(n) {
		high *= 2
	}
	for high-low > 1 && left > 2 {
		middle := (low + high) / 2
		if sum := added(middle); sum <= int64(n) {
			low, left = middle, int64(n)-sum
		} else {
			high = middle
		}
	}

	queue := bidHeap(bids[:0])
	for _, b := range bids {
		if b.count = b.at(low); b.count < b.limit {
			queue = append(queue, b)
		}
	}
	heap.Init(&queue)
	for ; left > 0; left-- {
		if queue[0].count++; queue[0].count == queue[0].limit {
			heap.Pop(&queue)
		} else {
			heap.Fix(&queue, 0)
		}
	}
	return 0
}

// bidHeap has the seat that gets the next replica on top.
type bidHeap []bid

func (h *bidHeap) Len() int      { return len(*h) }
func (h *bidHeap) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *bidHeap) Push(any)      {}

func (h *bidHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (h *bidHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return compareQuotients(a.weight, a.count, a.tie, b.weight, b.count, b.tie) < 0
}

// hashOf is FNV-1a over the words, with a final mix: FNV alone orders names that differ in their last letter alike
// for most prefixes. Changing it would move running replicas.
func hashOf(words ...string) uint64 {
	h := uint64(14695981039346656037)
	for _, word := range words {
		for i := range len(word) {
			h = (h ^ uint64(word[i])) * 1099511628211
		}
		h = (h ^ '/') * 1099511628211
	}
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}
