package kinds

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// ApplicationOf names the application that an object is part of. It is empty for one that is part of none.
func ApplicationOf(object metav1.Object) string { return object.GetLabels()[v1.LabelApplication] }

// FindApplication returns the workload's application among these, or nil.
func FindApplication(all []v1.FleetApplication, w v1.Workload) *v1.FleetApplication {
	name := ApplicationOf(w)
	for i := range all {
		if all[i].Name == name && all[i].Namespace == w.GetNamespace() {
			return &all[i]
		}
	}
	return nil
}

// InApplication returns the workload with the placement and the rollout policy that apply to it. The application may be
// nil. The result may be a shallow copy, and must not be written to the host.
func InApplication(w v1.Workload, application *v1.FleetApplication) v1.Workload {
	if application == nil || ApplicationConflict(w, application) != "" {
		return w
	}
	w = Of(w).ShallowCopy(w)
	if placement := application.Spec.Placement; placement != nil {
		w.WorkloadSpec().Placement = *placement
	}
	if rollout := application.Spec.Rollout; rollout != nil {
		w.WorkloadSpec().Rollout = *rollout
	}
	return w
}

// ApplicationConflict says what in an application rules the workload out, and what to do. It is empty if nothing does. The
// API server checks the same of a FleetStatefulSet's own placement, but cannot check one object against another.
func ApplicationConflict(w v1.Workload, application *v1.FleetApplication) string {
	if why := WhyInvalid(application); why != "" {
		return why + "; correct the application"
	}
	if !Of(w).HasOrdinals {
		return ""
	}
	placement := application.Spec.Placement
	switch n := ColocatedIn(application); {
	case n > 1:
		return fmt.Sprintf("a FleetStatefulSet runs each ordinal once, so it cannot be whole in %d members; set colocate.clusters to 1", n)
	case placement == nil:
	case HasBlocks(&w.WorkloadSpec().Placement):
		return "its placement would replace the set's firstOrdinal blocks, which cannot change; remove the application's placement"
	case placement.Policy == v1.PolicyDuplicated:
		return "the policy Duplicated would run each ordinal in several members; choose another policy"
	case slices.ContainsFunc(placement.Clusters, func(e v1.ClusterEntry) bool { return e.Standby != nil && e.Standby.Mode == v1.StandbyHot }):
		return "a Hot standby would run ordinals beyond replicas; choose Cold or Warm"
	}
	return ""
}

// HasBlocks is true for a placement that gives each member a block of ordinals.
func HasBlocks(placement *v1.Placement) bool {
	return slices.ContainsFunc(placement.Clusters, func(e v1.ClusterEntry) bool { return e.FirstOrdinal != nil })
}

// ColocatedIn is the number of members that an application is to run in, or 0 if it is not colocated.
func ColocatedIn(application *v1.FleetApplication) int {
	if application.Spec.Colocate == nil {
		return 0
	}
	return max(1, int(application.Spec.Colocate.Clusters))
}

// ApplicationEntry returns a member's entry in an application's status. It is empty for a member that has none.
func ApplicationEntry(status *v1.ApplicationStatus, member string) v1.ApplicationCluster {
	if i := slices.IndexFunc(status.Clusters, func(c v1.ApplicationCluster) bool { return c.Name == member }); i >= 0 {
		return status.Clusters[i]
	}
	return v1.ApplicationCluster{}
}

// ChosenMembers names the members that a colocated application is to run in.
func ChosenMembers(status *v1.ApplicationStatus) (names []string) {
	for _, c := range status.Clusters {
		if c.Role == v1.RoleChosen {
			names = append(names, c.Name)
		}
	}
	return names
}

// LeftByApplication is true for a workload that is left as it is, because it cannot follow its application.
func LeftByApplication(status *v1.WorkloadStatus) bool {
	ready := meta.FindStatusCondition(status.Conditions, v1.ConditionReady)
	return ready != nil && slices.Contains([]string{v1.StalledMissingApplication, v1.StalledApplicationConflict, string(v1.ReasonApplication)}, ready.Reason)
}
