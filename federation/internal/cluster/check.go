package cluster

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// readAfter is how long a probe may take before a read is sent beside it. Both then have the same deadline.
const readAfter = time.Second

// checkResult is what one probe, and perhaps one read, have shown.
type checkResult struct {
	// err is nil if the member answers.
	err error
	// readErr is the error of a read that has failed although the probe has not.
	readErr error
	// clusterID is set if a read has succeeded.
	clusterID string
}

// check probes the member. It also reads from it if mustRead is set, or if the probe goes unanswered: /readyz fails
// while etcd is slow and throughout an API server's shutdown delay, although the server still serves.
func (m *Member) check(c *Connection, mustRead bool) checkResult {
	ctx, cancel := context.WithTimeout(c.ctx, probeTimeout)
	defer cancel()
	var probeErr error
	probed := make(chan struct{})
	go func() {
		defer close(probed)
		probeErr = m.checkedProbe(ctx, c)
	}()
	if !mustRead {
		select {
		case <-probed:
			if !unanswered(probeErr) {
				return checkResult{err: probeErr}
			}
		case <-time.After(readAfter):
		}
	}
	clusterID, readErr := c.readClusterID(ctx)
	<-probed

	switch {
	case probeErr != nil && !unanswered(probeErr):
		return checkResult{err: probeErr}
	case readErr == nil:
		return checkResult{clusterID: clusterID}
	case probeErr == nil:
		return checkResult{readErr: readErr}
	case apierrors.IsTooManyRequests(readErr):
		return checkResult{err: readErr}
	}
	return checkResult{err: c.blameProxy(probeErr)}
}
