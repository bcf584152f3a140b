package importer

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// convertOptions converts all of a propagation policy but the division.
func (p *karmadaPolicy) convertOptions(o *object) {
	spec, w := p.propagation, o.workload
	w.fleet.Suspend = spec.Suspension.Dispatching
	w.fromKarmada = true
	w.copiesDependencies = spec.PropagateDeps || spec.Association
	if spec.PreserveResourcesOnDeletion {
		o.annotate(v1.AnnotationOrphan, "true")
	}
	if spec.ConflictResolution == "Overwrite" {
		o.annotate(v1.AnnotationAdopt, "true")
	}
	for i, toleration := range spec.Placement.ClusterTolerations {
		if inDomain(toleration.Key, "cluster.karmada.io") {
			continue
		}
		at := p.at.in("placement.clusterTolerations[%d]", i)
		if toleration.TolerationSeconds != nil {
			toleration.TolerationSeconds = nil
			at.in("tolerationSeconds").warn("left out, because Shoal tolerates a taint for as long as it is there")
		}
		w.fleet.Placement.Tolerations = append(w.fleet.Placement.Tolerations, toleration)
	}
	for _, option := range []struct {
		set           bool
		field, advice string
	}{
		{len(spec.Placement.SpreadConstraints) > 0, "placement.spreadConstraints", "every member that matches may be used; see spec.placement.spread"},
		{spec.Placement.WorkloadAffinity != nil, "placement.workloadAffinity", "workloads are placed independently"},
		{spec.Suspension.DispatchingOnClusters != nil, "suspension.dispatchingOnClusters", "set spec.suspend on the MemberCluster to hold all its workloads"},
		{spec.Failover.Application != nil, "failover.application", "Shoal moves replicas that cannot be scheduled, not those that fail"},
		{len(spec.Failover.Cluster) > 0, "failover.cluster", "Shoal starts replacements first, and removes the old replicas when the member returns"},
		{spec.Preemption != "" && spec.Preemption != "Never", "preemption", "the policy of highest priority was taken"},
		{spec.ActivationPreference != "", "activationPreference", "a change of placement takes effect at once"},
		{len(spec.DependentOverrides) > 0, "dependentOverrides", "make sure that those policies are in the input"},
		{spec.SchedulerName != "" && spec.SchedulerName != "default-scheduler", "schedulerName", "Shoal has one scheduler"},
		{spec.SchedulePriority != nil, "schedulePriority", "Shoal follows the pods' priorityClassName"},
	} {
		if option.set {
			p.at.in("%s", option.field).warn("has no equivalent in Shoal, and is left out; %s", option.advice)
		}
	}
}

// convertFailover reads the tolerations of Karmada's own taints, which said how long a member might be away.
func (p *karmadaPolicy) convertFailover(o *object) {
	placement := &o.workload.fleet.Placement
	var after time.Duration
	for _, toleration := range p.propagation.Placement.ClusterTolerations {
		switch {
		case !inDomain(toleration.Key, "cluster.karmada.io"):
		case toleration.TolerationSeconds == nil:
			placement.Failover = v1.FailoverManual
		default:
			after = max(after, time.Duration(min(*toleration.TolerationSeconds, 1<<24))*time.Second)
		}
	}
	switch {
	case placement.Failover == v1.FailoverManual:
	case after == 0:
		warnOfFailover(p.at.in("failover"), o)
	case o.hasData():
		p.at.in("placement.clusterTolerations").warn("Shoal does not fail over a workload with data, unless spec.placement.failover is Automatic")
	default:
		placement.FailoverAfter = &metav1.Duration{Duration: after}
		p.at.in("failover").warn("failover is now on, whatever Karmada's feature gate said: the replicas of a member that is unreachable for %s go to the others", after)
	}
}
