package metrics

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	coordinationv1 "k8s.io/api/coordination/v1"

	"shoal.dev/shoal/federation/internal/member"
	v1 "shoal.dev/shoal/pkg/apis/v1"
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
	return member.ReportWrites(next, func(request *http.Request, status int) {
		if !strings.Contains(request.URL.Path, "/apis/"+coordinationv1.GroupName+"/") {
			m.hostWrites.WithLabelValues(outcomeOf(status)).Inc()
		}
	})
}

// tally is what has been counted of one member.
type tally struct {
	probes    prometheus.Histogram
	writes    *prometheus.CounterVec
	failovers prometheus.Counter
}

func newTally(name string) *tally {
	labels := prometheus.Labels{"member": name}
	return &tally{
		probes: prometheus.NewHistogram(prometheus.HistogramOpts{Name: "shoal_member_probe_duration_seconds", ConstLabels: labels,
			Help: "How long the member took to answer a health probe.", Buckets: []float64{.005, .025, .1, .25, .5, 1, 2.5, 5}}),
		writes: newWrites("shoal_member_writes_total", "Requests to change something in the member.", labels),
		failovers: prometheus.NewCounter(prometheus.CounterOpts{Name: "shoal_member_failovers_total", ConstLabels: labels,
			Help: "Times that a workload gave up its replicas in the member."}),
	}
}

// tallies holds a tally for each member, as long as it is one.
type tallies struct {
	mu       sync.Mutex
	byMember map[string]*tally
}

func (t *tallies) follow(fleet *member.Fleet) {
	t.byMember = map[string]*tally{}
	fleet.Listen(member.Listener{
		MemberChanged: func(name string) {
			t.mu.Lock()
			defer t.mu.Unlock()
			if _, joined := fleet.View(name); !joined {
				delete(t.byMember, name)
			} else if t.byMember[name] == nil {
				t.byMember[name] = newTally(name)
			}
		},
		Probed: func(name string, took time.Duration) {
			t.with(name, func(t *tally) { t.probes.Observe(took.Seconds()) })
		},
		Wrote: func(name string, status int) {
			t.with(name, func(t *tally) { t.writes.WithLabelValues(outcomeOf(status)).Inc() })
		},
	})
}

// with drops what comes late for a member that has left.
func (t *tallies) with(name string, count func(*tally)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if found := t.byMember[name]; found != nil {
		count(found)
	}
}

func (t *tallies) countFailovers(before, after *v1.WorkloadStatus) {
	for i := range after.Clusters {
		now := &after.Clusters[i]
		if now.LostAt != nil && !slices.ContainsFunc(before.Clusters, func(was v1.ClusterStatus) bool { return was.Name == now.Name && was.LostAt != nil }) {
			t.with(now.Name, func(t *tally) { t.failovers.Inc() })
		}
	}
}

func (t *tallies) collect(out chan<- prometheus.Metric) {
	var all []prometheus.Collector
	t.mu.Lock()
	for _, one := range t.byMember {
		all = append(all, one.probes, one.writes, one.failovers)
	}
	t.mu.Unlock()
	for _, collector := range all {
		collector.Collect(out)
	}
}
