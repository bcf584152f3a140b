package dashboard

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

type workloadRow struct {
	Kind       string `json:"kind"`
	NativeKind string `json:"nativeKind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	healthStatus
	Policy      v1.Policy   `json:"policy,omitempty"`
	Images      []string    `json:"images,omitempty"`
	Desired     int32       `json:"desired"`
	Ready       int32       `json:"ready"`
	Unplaced    int32       `json:"unplaced,omitempty"`
	Shares      []share     `json:"shares,omitempty"`
	Rollout     *rolloutRow `json:"rollout,omitempty"`
	Application *membership `json:"application,omitempty"`
	// NotSurvivable says why a workload with a spread would not survive the loss of one failure domain.
	NotSurvivable string `json:"notSurvivable,omitempty"`
}

// share is a member's part of a workload. Each replica is counted in just one of the states.
type share struct {
	Member  string         `json:"member"`
	Reason  v1.ShareReason `json:"reason"`
	Message string         `json:"message,omitempty"`
	Desired int32          `json:"desired,omitempty"`

	Ready    int32 `json:"ready,omitempty"`
	Standby  int32 `json:"standby,omitempty"`
	NotReady int32 `json:"notReady,omitempty"`
	Pending  int32 `json:"pending,omitempty"`
	Unknown  int32 `json:"unknown,omitempty"`

	// These replicas are not part of Desired.
	Placeholders int32 `json:"placeholders,omitempty"`
	Leaving      int32 `json:"leaving,omitempty"`
	Lost         int32 `json:"lost,omitempty"`
}

type rolloutRow struct {
	Phase   v1.RolloutPhase `json:"phase"`
	Message string          `json:"message,omitempty"`
	Started metav1.Time     `json:"started"`
	Updated int32           `json:"updated"`
	// Done, Updating and Waiting name the members that have a share.
	Done     []string `json:"done,omitempty"`
	Updating []string `json:"updating,omitempty"`
	Waiting  []string `json:"waiting,omitempty"`
}

func workloadRowOf(workload v1.Workload) workloadRow {
	spec, status := workload.WorkloadSpec(), workload.WorkloadStatus()
	row := workloadRow{Kind: workload.WorkloadKind(), NativeKind: kinds.Of(workload).NativeName,
		Namespace: workload.GetNamespace(), Name: workload.GetName(),
		healthStatus: workloadHealth(workload), Desired: status.DesiredReplicas,
		Ready: status.ReadyReplicas, Unplaced: status.UnplacedReplicas, Rollout: rolloutRowOf(status), Application: membershipOf(workload)}
	if row.Application == nil || row.Application.Placement != v1.PlacementOfApplication {
		row.Policy = spec.Placement.Policy
	}
	for i := range spec.Template.Spec.Containers {
		row.Images = append(row.Images, spec.Template.Spec.Containers[i].Image)
	}
	for i := range status.Clusters {
		row.Shares = append(row.Shares, shareOf(&status.Clusters[i]))
	}
	if survivable := meta.FindStatusCondition(status.Conditions, v1.ConditionSurvivable); survivable != nil &&
		survivable.Status == metav1.ConditionFalse {
		row.NotSurvivable = cmp.Or(survivable.Message, survivable.Reason)
	}
	return row
}

func workloadHealth(workload v1.Workload) healthStatus {
	workloadStatus := workload.WorkloadStatus()
	switch ready := meta.FindStatusCondition(workloadStatus.Conditions, v1.ConditionReady); {
	case workload.GetDeletionTimestamp() != nil:
		return healthStatus{healthBusy, "Deleting", "waiting for its copies in the members to be deleted or orphaned"}
	case kinds.WhyInvalid(workload) != "":
		return healthStatus{healthBad, v1.StalledInvalidSpec, kinds.WhyInvalid(workload)}
	case ready == nil:
		return notObserved
	case meta.IsStatusConditionTrue(workloadStatus.Conditions, v1.ConditionStalled):
		return healthStatus{healthBad, ready.Reason, ready.Message}
	case ready.Status != metav1.ConditionTrue && workloadStatus.ReadyReplicas < workloadStatus.DesiredReplicas:
		return healthStatus{healthWarning, ready.Reason, ready.Message}
	case ready.Status != metav1.ConditionTrue:
		return healthStatus{healthBusy, ready.Reason, ready.Message}
	case !status.Current(workload):
		return changeNotObserved
	default:
		return healthStatus{healthGood, "Ready", ready.Message}
	}
}

func shareOf(c *v1.ClusterStatus) share {
	s := share{Member: c.Name, Reason: c.Reason, Message: c.Message, Desired: c.DesiredReplicas, Placeholders: c.Placeholders}
	switch c.Reason {
	case v1.ReasonUnknown:
		s.Unknown = c.DesiredReplicas
		return s
	case v1.ReasonLost, v1.ReasonFenced:
		s.Lost = c.Replicas
		return s
	}
	ready := min(c.ReadyReplicas, c.DesiredReplicas)
	s.Ready = min(ready, c.DesiredReplicas-c.StandbyReplicas)
	s.Standby = ready - s.Ready
	s.Pending = min(c.PendingReplicas, c.DesiredReplicas-ready)
	s.NotReady = c.DesiredReplicas - ready - s.Pending
	s.Leaving = max(0, c.Replicas-c.DesiredReplicas)
	return s
}

func rolloutRowOf(status *v1.WorkloadStatus) *rolloutRow {
	rollout := status.Rollout
	if rollout == nil {
		return nil
	}
	row := &rolloutRow{Phase: rollout.Phase, Message: rollout.Message, Started: rollout.StartedAt, Updated: status.UpdatedReplicas}
	for _, c := range status.Clusters {
		switch {
		case slices.ContainsFunc(rollout.Clusters, func(u v1.ClusterUpdate) bool { return u.Name == c.Name }):
			row.Updating = append(row.Updating, c.Name)
		case c.DesiredReplicas == 0:
		case c.Revision == status.UpdateRevision:
			row.Done = append(row.Done, c.Name)
		default:
			row.Waiting = append(row.Waiting, c.Name)
		}
	}
	return row
}
