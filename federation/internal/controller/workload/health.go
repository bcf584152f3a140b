package workload

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// maxStandstill is how long workloads may wait while no pass ends.
const maxStandstill = time.Minute

// health is what the health endpoints know of the controller.
type health struct {
	elected <-chan struct{}
	// passes counts the passes that have ended.
	passes atomic.Uint64

	mu sync.Mutex
	// seenPasses is the count at movedAt, which is when a check last found progress or nothing to do.
	seenPasses uint64
	movedAt    time.Time
}

// checkProgress fails when every worker is stuck, which a restart may end.
func (c *Controller) checkProgress(*http.Request) error {
	h, waiting := &c.health, c.queue.Len()
	h.mu.Lock()
	defer h.mu.Unlock()
	if passes := h.passes.Load(); passes != h.seenPasses || waiting == 0 || !isClosed(c.started) || h.movedAt.IsZero() {
		h.seenPasses, h.movedAt = passes, c.clock.Now()
	}
	if c.clock.Since(h.movedAt) > maxStandstill {
		return fmt.Errorf("%d workloads are waiting, and no pass has ended for %s", waiting, maxStandstill)
	}
	return nil
}

// checkServing also fails in a leader that has yet to read the host.
func (c *Controller) checkServing(request *http.Request) error {
	if isClosed(c.health.elected) && !isClosed(c.started) {
		return errors.New("the host's objects have not been read yet")
	}
	return c.checkProgress(request)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
