package dashboard

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

type applicationRow struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	healthStatus
	// Colocate is the number of members that it asks for, or 0 if each workload is placed by itself.
	Colocate int             `json:"colocate,omitempty"`
	HasData  bool            `json:"hasData,omitempty"`
	Failover v1.FailoverMode `json:"failover,omitempty"`
	// Clusters have the same form as in a plan, so that the page draws both alike.
	Clusters  []v1.ApplicationCluster  `json:"clusters,omitempty"`
	Workloads []v1.ApplicationWorkload `json:"workloads,omitempty"`
}

func applicationRowOf(a *v1.FleetApplication) applicationRow {
	return applicationRow{Namespace: a.Namespace, Name: a.Name, healthStatus: applicationHealth(a), Colocate: kinds.ColocatedIn(a),
		HasData: a.Status.HasData, Failover: a.Status.Failover, Clusters: a.Status.Clusters, Workloads: a.Status.Workloads}
}

func applicationHealth(a *v1.FleetApplication) healthStatus {
	switch ready := meta.FindStatusCondition(a.Status.Conditions, v1.ConditionReady); {
	case kinds.WhyInvalid(a) != "":
		return healthStatus{healthBad, v1.StalledInvalidSpec, kinds.WhyInvalid(a)}
	case ready == nil:
		return notObserved
	case meta.IsStatusConditionTrue(a.Status.Conditions, v1.ConditionStalled):
		return healthStatus{healthBad, ready.Reason, ready.Message}
	case ready.Status != metav1.ConditionTrue && (ready.Reason == string(v1.ReasonNoRoom) || len(a.Status.Workloads) == 0):
		// Neither passes by itself, unlike a move or a rollout.
		return healthStatus{healthWarning, ready.Reason, ready.Message}
	case ready.Status != metav1.ConditionTrue:
		return healthStatus{healthBusy, ready.Reason, ready.Message}
	case a.Status.ObservedGeneration != a.Generation:
		return changeNotObserved
	default:
		return healthStatus{healthGood, "Ready", ready.Message}
	}
}

// membership is what a workload's row says of its application. It comes from the workload alone, so a caller who may not
// read applications sees it too.
type membership struct {
	Name string `json:"name"`
	// Placement is empty while none applies: the controller has not seen the label yet, or leaves the workload as it is.
	Placement v1.PlacementSource `json:"placement,omitempty"`
}

func membershipOf(w v1.Workload) *membership {
	name, status := kinds.ApplicationOf(w), w.WorkloadStatus()
	switch {
	case name == "":
		return nil
	case status.Application == nil || status.Application.Name != name || kinds.LeftByApplication(status):
		return &membership{Name: name}
	}
	return &membership{Name: name, Placement: status.Application.Placement}
}
