package command

import (
	"context"
	"errors"
	"fmt"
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

// explainEndedWait replaces the error of a wait that the user interrupted, or that timed out, and returns any other as it
// is. waitCtx is ctx with the timeout. awaited may be empty, and hint says what goes on without the command.
func explainEndedWait(ctx, waitCtx context.Context, err error, timeout time.Duration, awaited, hint string) error {
	switch {
	case err == nil || waitCtx.Err() == nil && ctx.Err() == nil:
		return err
	case ctx.Err() != nil:
		return &exitError{code: exitInterrupted, err: errors.New("interrupted\n" + hint)}
	case awaited != "":
		return fmt.Errorf("timed out after %s, waiting for %s\n%s", timeout, awaited, hint)
	}
	return fmt.Errorf("timed out after %s\n%s", timeout, hint)
}
