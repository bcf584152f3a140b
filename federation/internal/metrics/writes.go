package metrics

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	coordinationv1 "k8s.io/api/coordination/v1"

	"shoal.dev/shoal/federation/internal/cluster"
)

// The outcomes of a write.
const (
	done      = "ok"
	overtaken = "conflict"
	throttled = "throttled"
	rejected  = "rejected"
	failed    = "failed"
)

// outcomeOf takes an HTTP status, or 0 where there was no answer.
func outcomeOf(status int) string {
	switch {
	case status/100 == 2:
		return done
	case status == http.StatusConflict, status == http.StatusNotFound:
		return overtaken
	case status == http.StatusTooManyRequests:
		return throttled
	case status/100 == 4:
		return rejected
	}
	return failed
}

// newWrites starts each outcome at zero, or rate() would miss the first of it.
func newWrites(name, help string, labels prometheus.Labels) *prometheus.CounterVec {
	writes := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}, []string{"outcome"})
	for _, outcome := range []string{done, overtaken, throttled, rejected, failed} {
		writes.WithLabelValues(outcome)
	}
	return writes
}

// CountHostWrites wraps the transport to the host.
func (m *Metrics) CountHostWrites(next http.RoundTripper) http.RoundTripper {
	return cluster.ReportWrites(next, func(request *http.Request, status int) {
		if !strings.Contains(request.URL.Path, "/apis/"+coordinationv1.GroupName+"/") {
			m.hostWrites.WithLabelValues(outcomeOf(status)).Inc()
		}
	})
}
