package webster

import (
	"fmt"
	"testing"
)

func allocationsFor(weights ...int) []*Allocation {
	allocations := make([]*Allocation, len(weights))
	for i, weight := range weights {
		allocations[i] = &Allocation{Weight: weight, Limit: Unbounded, TieBreak: uint64(i)}
	}
	return allocations
}

func TestFillAtTheExtremes(t *testing.T) {
	tests := []struct {
		weights []int
		limit   int
		n       int
		want    string
	}{
		{[]int{1_000_000, 1}, Unbounded, 1_000_001, "[1000000 1]"},
		{[]int{1_000_000, 1}, 5, 1_000_000, "[5 999995]"},
		{[]int{1_000_000, 1_000_000, 1_000_000}, Unbounded, 30_000_000, "[10000000 10000000 10000000]"},
		{[]int{1_000_000, 1, 1}, 0, 3_000_000, "[0 1500000 1500000]"},
	}
	for _, test := range tests {
		allocations := allocationsFor(test.weights...)
		allocations[0].Limit = test.limit
		left, counts := Fill(allocations, test.n), []int{}
		for _, s := range allocations {
			counts = append(counts, s.Count)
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
			allocations := allocationsFor(weights...)
			b.Run(fmt.Sprintf("%s/members=%d", name, size), func(b *testing.B) {
				for b.Loop() {
					for _, s := range allocations {
						s.Count = 0
					}
					Fill(allocations, 1_000_000+size/2)
				}
			})
		}
	}
}
