package workload

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"shoal.dev/shoal/federation/internal/capacity"
)

// Reconcile runs one pass over a workload. protocol.State.Reconcile has its steps: observe, plan, apply and report.
func (c *Controller) Reconcile(ctx context.Context, key capacity.WorkloadKey) (reconcile.Result, error) {
	s := c.state(key)
	if s == nil || ctx.Err() != nil {
		return reconcile.Result{}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if exists := s.sync(); !exists {
		return reconcile.Result{}, nil
	}

	p := &pass{state: s, ctx: ctx, views: c.fleet.Views()}
	if s.Stored.GetDeletionTimestamp() != nil {
		p.err = p.finalize()
		return p.result()
	}
	if err := s.addFinalizer(ctx); err != nil {
		return retry(ctx, err)
	}
	s.Reconcile(p, c.startedAt)
	p.snapshot.release()
	return p.result()
}

func (p *pass) result() (reconcile.Result, error) {
	if p.err != nil {
		return retry(p.ctx, p.err)
	}
	if p.requeueAt.IsZero() {
		return reconcile.Result{}, nil
	}
	// A RequeueAfter of zero would mean never.
	return reconcile.Result{RequeueAfter: max(time.Nanosecond, p.requeueAt.Sub(p.c.clock.Now())), Priority: p.queuePriority()}, nil
}

// retry backs off after a failed request to the host. It does not report the errors that are part of normal operation.
func retry(ctx context.Context, err error) (reconcile.Result, error) {
	if ctx.Err() != nil || isOutdated(err) {
		return reconcile.Result{Requeue: true}, nil // Nothing else backs off without logging an error.
	}
	return reconcile.Result{}, err
}
