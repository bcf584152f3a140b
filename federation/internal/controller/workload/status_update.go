package workload

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// statusUpdate stores a planned status by compare-and-swap, after the revisions that it names. It is sent without the
// lock, so passes go on meanwhile. A workload has at most one at a time.
type statusUpdate struct {
	// stored is the host object that the update replaces.
	stored v1.Workload
	// status is nil if only the revisions change.
	status    *v1.WorkloadStatus
	revisions historyChanges
	startedAt time.Time

	// awaited is true if a pass has stopped waiting for the update. The namespace's lock guards it.
	awaited bool
	// done is closed once err is set and the state has the result.
	done chan struct{}
	err  error
}

// beginUpdate returns nil if the planned status and its revisions are stored. The caller must call finishUpdate.
func (s *state) beginUpdate() *statusUpdate {
	update := &statusUpdate{stored: s.Stored, revisions: s.planHistory(), startedAt: s.c.clock.Now(), done: make(chan struct{})}
	if !s.StatusIsStored() {
		update.status = s.Planned.WorkloadStatus()
	} else if len(update.revisions.store)+len(update.revisions.prune) == 0 {
		s.recordHistory(update.revisions)
		return nil
	}
	s.storing, s.Sending = update, update.status
	return update
}

// finishUpdate must be called without the lock.
func (s *state) finishUpdate(ctx context.Context, update *statusUpdate) {
	historyErr := s.c.host.changeHistory(ctx, update.stored, update.revisions)
	if apierrors.IsForbidden(historyErr) {
		// A quota, or a namespace that is being deleted, must not stop scaling and failover.
		s.c.logHostError(ctx, s.key, historyErr)
	} else {
		update.err = historyErr
	}
	var version string
	if update.err == nil && update.status != nil {
		if version, update.err = s.c.host.replace(ctx, update.stored, "/status", update.status, "status"); update.err != nil {
			update.err = fmt.Errorf("storing the status: %w", update.err)
		}
	}

	s.namespace.Lock()
	defer s.namespace.Unlock()
	defer close(update.done)
	if s.storing != update {
		return // The workload is gone.
	}
	s.storing = nil
	if historyErr == nil {
		s.recordHistory(update.revisions)
	}
	if version != "" {
		s.events.addStatusChanges(update.stored.WorkloadStatus(), update.status)
		s.statusStoredAt, s.Sending = s.c.clock.Now(), nil
		if s.Stored.GetResourceVersion() == update.stored.GetResourceVersion() { // Otherwise the watch was quicker.
			s.RecordHostWrite(version, update.status)
		}
	}
	if update.awaited {
		s.enqueue()
	}
}
