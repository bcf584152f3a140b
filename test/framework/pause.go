package framework

import (
	"context"
	"time"
)

// Pause waits for that long, or until ctx ends. It is for benchmarks and chaos, where the time itself is the point.
func Pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
