package metrics

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"shoal.dev/shoal/federation/internal/cluster"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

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

func (t *tallies) follow(fleet *cluster.Fleet) {
	t.byMember = map[string]*tally{}
	fleet.Listen(cluster.Listener{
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
			t.with(name, func(one *tally) { one.probes.Observe(took.Seconds()) })
		},
		Wrote: func(name string, status int) {
			t.with(name, func(one *tally) { one.writes.WithLabelValues(outcomeOf(status)).Inc() })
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
		lostBefore := func(was v1.ClusterStatus) bool { return was.Name == now.Name && was.LostAt != nil }
		if now.LostAt != nil && !slices.ContainsFunc(before.Clusters, lostBefore) {
			t.with(now.Name, func(one *tally) { one.failovers.Inc() })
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
