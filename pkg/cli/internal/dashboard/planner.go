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

// disconnectAfter spares the members the watches of a dashboard that was left open.
const disconnectAfter = 10 * time.Minute

// planner answers one question at a time. It connects to the members for the first, and lets go when none follows.
type planner struct {
	host      *rest.Config
	options   federation.ObserveOptions
	questions chan pendingPlan
}

type pendingPlan struct {
	ctx      context.Context
	question plan.Live
	result   chan planResult
}

type planResult struct {
	report *plan.Report
	err    error
}

func newPlanner(options Options) *planner {
	return &planner{host: options.Config, options: options.ObserveOptions, questions: make(chan pendingPlan)}
}

var errPlanOverdue = problemf(http.StatusGatewayTimeout, "the members have not all been read yet; ask again")

func (p *planner) ask(ctx context.Context, question plan.Live) (*plan.Report, error) {
	pending := pendingPlan{ctx, question, make(chan planResult, 1)}
	select {
	case p.questions <- pending:
	case <-ctx.Done():
		return nil, errPlanOverdue
	}
	select {
	case result := <-pending.result:
		return result.report, result.err
	case <-ctx.Done():
		return nil, errPlanOverdue
	}
}

func (p *planner) run(ctx context.Context) {
	for {
		select {
		case first := <-p.questions:
			p.answerWhileAsked(ctx, first)
		case <-ctx.Done():
			return
		}
	}
}

// answerWhileAsked goes on connecting even if the first caller gives up, so that the next need not start over.
func (p *planner) answerWhileAsked(ctx context.Context, pending pendingPlan) {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	stuck := time.AfterFunc(disconnectAfter, disconnect)
	observer, err := federation.Observe(ctx, p.host, p.options)
	stuck.Stop()
	if errors.Is(err, context.Canceled) {
		err = errPlanOverdue
	}
	if err != nil {
		pending.result <- planResult{err: err}
		return
	}
	for {
		report, err := pending.question.Plan(pending.ctx, observer)
		pending.result <- planResult{report, err}
		select {
		case pending = <-p.questions:
		case <-time.After(disconnectAfter):
			return
		case <-ctx.Done():
			return
		}
	}
}
