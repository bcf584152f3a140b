package command

import (
	"context"
	"time"

	"shoal.dev/shoal/pkg/cli/internal/status"
)

// lastPrinted holds the last text printed for each key, so that a waiting command prints only what has changed.
type lastPrinted map[string]string

// update stores the text, and reports whether it differs from the previous one.
func (p lastPrinted) update(key, text string) (changed bool) {
	last := p[key]
	p[key] = text
	return text != last
}

// warnIfNoController warns once that no controller runs, because the command might then wait for ever.
func (p lastPrinted) warnIfNoController(env *environment, fleet status.Snapshot) {
	if p.update("the controller", fleet.NoController) && fleet.NoController != "" {
		env.warnf("%s", fleet.NoController)
	}
}

// withOptionalTimeout treats zero as no timeout, as kubectl does.
func withOptionalTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}
