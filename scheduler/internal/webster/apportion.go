package webster

// candidate is an allocation with the weight and limit that hold for one round.
type candidate struct {
	*Allocation
	weight int
	limit  int
}

func (b *candidate) next() quotient { return quotient{b.weight, b.Count, b.TieBreak} }

// scaleBits is the precision of the bisection. It exceeds any weight, so one tick adds at most one replica to an allocation.
const scaleBits = 20

// at is the allocation's count once every replica whose quotient weight/(2k+1) is at least 2^scaleBits/ticks is handed out.
func (b *candidate) at(ticks int64) int {
	odd := int64(b.weight) * ticks >> scaleBits
	return max(b.Count, int(min((odd+1)/2, int64(b.limit))))
}

// apportion is Webster's method. It bisects for a quotient above which all replicas can be handed out at once, and
// steps only through the few that remain.
func apportion(candidates []candidate, n int) int {
	if n <= 0 || len(candidates) == 0 {
		return n
	}
	var space int64
	for _, b := range candidates {
		space += int64(b.limit - b.Count)
	}
	if space <= int64(n) {
		for _, b := range candidates {
			b.Count = b.limit
		}
		return n - int(space)
	}

	ticks, left := bisect(candidates, n)
	queue := candidates[:0]
	for _, b := range candidates {
		b.Count = b.at(ticks)
		if b.Count < b.limit {
			queue = append(queue, b)
		}
	}
	handOut(queue, int(left))
	return 0
}

// bisect returns ticks at which the candidates take at most n more replicas, and the few of those n that are left.
func bisect(candidates []candidate, n int) (ticks, left int64) {
	var held, weights int64
	for _, b := range candidates {
		held += int64(b.Count)
		weights += int64(b.weight)
	}

	const mostTicks = 1 << 42
	added := func(ticks int64) (sum int64) {
		for i := range candidates {
			sum += int64(candidates[i].at(ticks) - candidates[i].Count)
		}
		return sum
	}
	// Unless bounds interfere, the answer lies within one replica an allocation of the exact proportion.
	ticksFor := func(total int64) int64 { return min(max(0, total<<(scaleBits+1))/weights+1, mostTicks) }
	exact, slack := held+int64(n), int64(len(candidates))
	low, high, left := int64(0), ticksFor(exact+slack), int64(n)
	if sum := added(ticksFor(exact - slack)); sum <= int64(n) {
		low, left = ticksFor(exact-slack), int64(n)-sum
	}
	for high < mostTicks && added(high) <= int64(n) {
		high *= 2
	}
	// Equal weights never part, however close the bounds come, so a few useless halvings end the search.
	for useless := 0; high-low > 1 && left > 2 && (useless < 4 || left > slack); useless++ {
		middle := (low + high) / 2
		if sum := added(middle); sum <= int64(n) {
			if int64(n)-sum < left {
				useless = -1
			}
			low, left = middle, int64(n)-sum
		} else {
			high = middle
		}
	}
	return low, left
}

// handOut gives n replicas, one at a time, to the top of a heap of the candidates. They have the space for them.
func handOut(heap []candidate, n int) {
	for i := len(heap)/2 - 1; i >= 0 && n > 0; i-- {
		siftDown(heap, i)
	}
	for range n {
		heap[0].Count++
		if heap[0].Count == heap[0].limit {
			heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
		siftDown(heap, 0)
	}
}

func siftDown(heap []candidate, i int) {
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
