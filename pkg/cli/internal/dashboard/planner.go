package dashboard

import (
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"shoal.dev/shoal/federation"
	"shoal.dev/shoal/pkg/cli/internal/plan"
)

// idleTimeout closes the watches on the members when a dashboard is left open but makes no plans.
const idleTimeout = 10 * time.Minute

// planner makes one plan at a time. It connects to the members for the first request, and disconnects after idleTimeout
// without one.
type planner struct {
	host     *rest.Config
	options  federation.ObserveOptions
	requests chan pendingPlan
}

type pendingPlan struct {
	ctx    context.Context
	query  plan.Live
	result chan planResult
}

type planResult struct {
	report *plan.Report
	err    error
}

func newPlanner(options Options) *planner {
	return &planner{host: options.Config, options: options.ObserveOptions, requests: make(chan pendingPlan)}
}

var errPlanTimeout = problemf(http.StatusGatewayTimeout, "the members have not all been read yet; ask again")

func (p *planner) submit(ctx context.Context, query plan.Live) (*plan.Report, error) {
	pending := pendingPlan{ctx, query, make(chan planResult, 1)}
	select {
	case p.requests <- pending:
	case <-ctx.Done():
		return nil, errPlanTimeout
	}
	select {
	case result := <-pending.result:
		return result.report, result.err
	case <-ctx.Done():
		return nil, errPlanTimeout
	}
}

func (p *planner) run(ctx context.Context) {
	for {
		select {
		case first := <-p.requests:
			p.serveUntilIdle(ctx, first)
		case <-ctx.Done():
			return
		}
	}
}

// serveUntilIdle keeps connecting even if the first caller gives up, so that the next caller need not start over.
func (p *planner) serveUntilIdle(ctx context.Context, pending pendingPlan) {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	connectTimeout := time.AfterFunc(idleTimeout, disconnect)
	observer, err := federation.Observe(ctx, p.host, p.options)
	connectTimeout.Stop()
	if errors.Is(err, context.Canceled) {
		err = errPlanTimeout
	}
	if err != nil {
		pending.result <- planResult{err: err}
		return
	}
	for {
		report, err := pending.query.Plan(pending.ctx, observer)
		pending.result <- planResult{report, err}
		select {
		case pending = <-p.requests:
		case <-time.After(idleTimeout):
			return
		case <-ctx.Done():
			return
		}
	}
}
