package scheduler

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
	var space int64
	for _, b := range bids {
		space += int64(b.limit - b.count)
	}
	if space <= int64(n) {
		for _, b := range bids {
			b.count = b.limit
		}
		return n - int(space)
	}

	ticks, left := bisect(bids, n)
	queue := bids[:0]
	for _, b := range bids {
		b.count = b.at(ticks)
		if b.count < b.limit {
			queue = append(queue, b)
		}
	}
	handOut(queue, int(left))
	return 0
}

// bisect returns ticks at which the bids take at most n more replicas, and the few of those n that are left.
func bisect(bids []bid, n int) (ticks, left int64) {
	var held, weights int64
	for _, b := range bids {
		held += int64(b.count)
		weights += int64(b.weight)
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
	return low, left
}

// handOut gives n replicas, one at a time, to the top of a heap of the bids. They have the space for them.
func handOut(heap []bid, n int) {
	for i := len(heap)/2 - 1; i >= 0 && n > 0; i-- {
		sink(heap, i)
	}
	for range n {
		heap[0].count++
		if heap[0].count == heap[0].limit {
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
