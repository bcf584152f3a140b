package scheduler

import (
	"fmt"
	"strconv"
	"testing"
)

func seatsFor(weights ...int) []*seat {
	seats := make([]*seat, len(weights))
	for i, weight := range weights {
		seats[i] = &seat{weight: weight, limit: unbounded, tie: newHash("shop", strconv.Itoa(i)).sum()}
	}
	return seats
}

func TestFillAtTheExtremes(t *testing.T) {
	tests := []struct {
		weights []int
		limit   int
		n       int
		want    string
	}{
		{[]int{1_000_000, 1}, unbounded, 1_000_001, "[1000000 1]"},
		{[]int{1_000_000, 1}, 5, 1_000_000, "[5 999995]"},
		{[]int{1_000_000, 1_000_000, 1_000_000}, unbounded, 30_000_000, "[10000000 10000000 10000000]"},
		{[]int{1_000_000, 1, 1}, 0, 3_000_000, "[0 1500000 1500000]"},
	}
	for _, test := range tests {
		seats := seatsFor(test.weights...)
		seats[0].limit = test.limit
		left, counts := fill(seats, test.n), []int{}
		for _, s := range seats {
			counts = append(counts, s.count)
		}
		if got := fmt.Sprint(counts); got != test.want || left != 0 {
			t.Errorf("%d at %v: got %s and %d left, want %s", test.n, test.weights, got, left, test.want)
		}
	}
}

func BenchmarkDivisionOfAMillionReplicas(b *testing.B) {
	for _, size := range []int{100, 1000, 10_000} {
		for name, spread := range map[string]int{"equal": 1, "weighted": 100} {
			weights := make([]int, size)
			for i := range weights {
				weights[i] = 1 + i*7919%spread
			}
			seats := seatsFor(weights...)
			b.Run(fmt.Sprintf("%s/members=%d", name, size), func(b *testing.B) {
				for b.Loop() {
					for _, s := range seats {
						s.count = 0
					}
					fill(seats, 1_000_000+size/2)
				}
			})
		}
	}
}
