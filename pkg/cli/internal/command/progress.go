package command

import (
	"context"
	"time"

	"shoal.dev/shoal/pkg/cli/internal/status"
)

// news holds the last thing said on each topic, so that a command that waits prints only what has changed.
type news map[string]string

// record keeps the text, and reports whether it differs from the last.
func (n news) record(topic, text string) (changed bool) {
	last := n[topic]
	n[topic] = text
	return text != last
}

// warnOfController says, once, that a wait may have no end.
func (n news) warnOfController(env *environment, fleet status.Snapshot) {
	if n.record("the controller", fleet.NoController) && fleet.NoController != "" {
		env.warnf("%s", fleet.NoController)
	}
}

// withOptionalTimeout takes zero for no timeout, as kubectl does.
func withOptionalTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}
