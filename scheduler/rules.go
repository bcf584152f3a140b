package scheduler

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"shoal.dev/shoal/internal/fleetapi"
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
		hasData:            fleetapi.HasData(w),
	}
	r.surge = max(1, portion(placement.MaxSurge, "25%", r.replicas, true))

	switch w := w.(type) {
	case *v1.FleetDeployment:
		r.replacesPods = true
		if strategy := w.Spec.Strategy; strategy.Type != appsv1.RecreateDeploymentStrategyType {
			r.maxUnavailable = cmp.Or(ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}).MaxUnavailable,
				new(intstr.FromString("25%")))
		}
	case *v1.FleetStatefulSet:
		r.replacesPods = w.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType
		r.set = setRulesOf(&w.Spec)
	}
	if !r.adjoining() { // Only a fence proves that an ordinal has stopped.
		r.autoFailover = placement.Failover == v1.FailoverAutomatic || placement.Failover == "" && !r.hasData
	}
	return r
}

func setRulesOf(spec *v1.FleetStatefulSetSpec) *setRules {
	set := &setRules{
		ordered:       spec.PodManagementPolicy != appsv1.ParallelPodManagement,
		blocks:        slices.ContainsFunc(spec.Placement.Clusters, func(e v1.ClusterEntry) bool { return e.FirstOrdinal != nil }),
		deletesClaims: fleetapi.DeletesClaims(spec.PersistentVolumeClaimRetentionPolicy),
	}
	if spec.Ordinals != nil {
		set.first = int(spec.Ordinals.Start)
	}
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		set.partition = int(ptr.Deref(rolling.Partition, 0))
	}
	return set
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
