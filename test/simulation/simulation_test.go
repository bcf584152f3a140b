// Package simulation_test runs seeded histories of faults against the model in test/simulation.
package simulation_test

import (
	"flag"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

var (
	histories = flag.Uint64("histories", 2000, "how many histories to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	explained = flag.Int("explain", 1, "how many failed histories to shrink and print")
	saveDir   = flag.String("save", "", "a folder in which to store each history that is shrunk and printed")
)

// historyOf has pods that cannot run in one history of three.
func historyOf(seed uint64) simulation.History {
	if seed%3 == 0 {
		return simulation.Draw(seed).WithPodFaults()
	}
	return simulation.Draw(seed)
}

func TestHistories(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(2000)) // The live heap is tiny, so the default collects all the time.
	var (
		next     atomic.Uint64
		mu       sync.Mutex
		failures int
		workers  sync.WaitGroup
	)
	began := time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := next.Add(1); n <= *histories; n = next.Add(1) {
				h := historyOf(*firstSeed + n - 1)
				broken := h.Run(scheduler.Plan, nil)
				if broken == nil {
					continue
				}
				mu.Lock()
				if failures++; failures <= *explained {
					t.Errorf("%s\nto see it again: make soak SEED=%d HISTORIES=1", h.Explain(scheduler.Plan, broken.Promise), h.Seed)
					if *saveDir != "" {
						t.Log(save(*saveDir, h.Shrink(scheduler.Plan, broken.Promise)))
					}
				} else {
					t.Errorf("seed %d: %v", h.Seed, broken)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	t.Logf("%d histories from seed %d in %s on %d cores: %d failed", *histories, *firstSeed,
		time.Since(began).Round(time.Millisecond), runtime.GOMAXPROCS(0), failures)
}
