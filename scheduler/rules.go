package scheduler

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// rules is a workload's spec with every default filled in, for a manifest that no API server has seen lacks them.
type rules struct {
	spec     *v1.WorkloadSpec
	replicas int
	policy   v1.Policy

	rebalance          bool
	surge              int
	unschedulableAfter time.Duration
	unavailableAfter   time.Duration
	autoFailover       bool
	failoverAfter      time.Duration
	hasData            bool

	// replacesPods is false for kinds whose running pods keep their old template.
	replacesPods bool
	// maxUnavailable is a Deployment's, if it rolls.
	maxUnavailable *intstr.IntOrString
	set            *setRules
}

// setRules is what only a StatefulSet has.
type setRules struct {
	first         int
	ordered       bool
	partition     int
	blocks        bool
	deletesClaims bool
}

func rulesOf(w v1.Workload) rules {
	spec := w.WorkloadSpec()
	placement := &spec.Placement
	r := rules{
		spec:               spec,
		replicas:           int(ptr.Deref(spec.Replicas, 1)),
		policy:             cmp.Or(placement.Policy, v1.PolicyWeighted),
		rebalance:          ptr.Deref(placement.Rebalance, true),
		unschedulableAfter: durationOr(placement.UnschedulableAfter, 30*time.Second),
		unavailableAfter:   durationOr(placement.UnavailableAfter, 5*time.Minute),
		failoverAfter:      durationOr(placement.FailoverAfter, 30*time.Second),
		hasData:            kinds.HasData(w),
	}
	r.surge = max(1, portion(placement.MaxSurge, "25%", r.replicas, true))

	strategy := kinds.Of(w).Strategy(w)
	r.replacesPods, r.maxUnavailable = strategy.ReplacesPods, strategy.MaxUnavailable
	if o := strategy.Ordinals; o != nil {
		r.set = &setRules{first: o.Start, ordered: o.Ordered, partition: o.Partition, deletesClaims: o.DeletesClaims,
			blocks: slices.ContainsFunc(placement.Clusters, func(e v1.ClusterEntry) bool { return e.FirstOrdinal != nil })}
	}
	if !r.adjoining() { // Only a fence proves that an ordinal has stopped.
		r.autoFailover = placement.Failover == v1.FailoverAutomatic || placement.Failover == "" && !r.hasData
	}
	return r
}

// adjoining is true for a StatefulSet whose members hold adjoining ranges. Other replicas are interchangeable.
func (r *rules) adjoining() bool { return r.set != nil && !r.set.blocks }

func durationOr(d *metav1.Duration, fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return d.Duration
}

// portion resolves a count or a percentage of total. The API refuses values that do not parse.
func portion(value *intstr.IntOrString, fallback string, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, intstr.FromString(fallback)), total, roundUp)
	return max(0, n)
}
