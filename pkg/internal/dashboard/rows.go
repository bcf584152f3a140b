package dashboard

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// A row is the little of an object that the page shows.

func rowKey(kind, namespace, name string) string {
	if namespace == "" {
		return kind + "/" + name
	}
	return kind + "/" + namespace + "/" + name
}

func rowOf(object any) json.RawMessage {
	switch object := object.(type) {
	case *v1.MemberCluster:
		return encode(memberRowOf(object))
	case *v1.Migration:
		return encode(migrationRow{Namespace: object.Namespace, Name: object.Name, Created: object.CreationTimestamp,
			Spec: object.Spec, Phase: cmp.Or(object.Status.Phase, v1.MigrationPending), Message: object.Status.Message,
			Steps: object.Status.Steps})
	default:
		return encode(workloadRowOf(object.(v1.Workload)))
	}
}

// health grades a member or a workload.
type health string

const (
	healthGood    health = "good"
	healthBusy    health = "busy"
	healthWarning health = "warning"
	healthBad     health = "bad"
)

// verdict is a health, and why.
type verdict struct {
	Health  health `json:"health"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

var unseen = verdict{healthBusy, "Waiting", "the controller has not seen it yet"}

type memberRow struct {
	Name string `json:"name"`
	verdict
	Region      string            `json:"region,omitempty"`
	Version     string            `json:"version,omitempty"`
	Nodes       int32             `json:"nodes"`
	ReadyNodes  int32             `json:"readyNodes"`
	SilentSince *metav1.MicroTime `json:"silentSince,omitempty"`
	// Tags are its taints, and whether it is suspended or adds nodes.
	Tags     []string `json:"tags,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Room     []gauge  `json:"room,omitempty"`
}

type gauge struct {
	Resource    corev1.ResourceName `json:"resource"`
	Requested   float64             `json:"requested"`
	Allocatable float64             `json:"allocatable"`
}

func memberRowOf(member *v1.MemberCluster) memberRow {
	status := &member.Status
	row := memberRow{Name: member.Name, verdict: unseen, Region: member.Labels[corev1.LabelTopologyRegion],
		Version: status.Version, Nodes: status.Nodes, ReadyNodes: status.ReadyNodes, SilentSince: status.SilentSince}
	switch ready := meta.FindStatusCondition(status.Conditions, v1.ConditionReady); {
	case ready == nil:
	case ready.Status == metav1.ConditionTrue:
		row.verdict = verdict{Health: healthGood, Reason: "Ready"}
	case ready.Reason == v1.MemberSyncing:
		row.verdict = verdict{healthBusy, ready.Reason, ready.Message}
	case ready.Reason == v1.MemberThrottled:
		row.verdict = verdict{healthWarning, ready.Reason, ready.Message}
	default:
		row.verdict = verdict{healthBad, ready.Reason, ready.Message}
	}
	for _, condition := range status.Conditions {
		if condition.Type != v1.ConditionReady && condition.Status == metav1.ConditionFalse && row.Health == healthGood {
			row.Warnings = append(row.Warnings, cmp.Or(condition.Message, condition.Reason))
		}
	}

	for _, taint := range member.Spec.Taints {
		tag, ours := strings.CutPrefix(taint.Key, "shoal.dev/")
		if !ours {
			tag = taint.ToString()
		}
		row.Tags = append(row.Tags, tag)
	}
	if member.Spec.Suspend {
		row.Tags = append(row.Tags, "suspended")
	}
	if member.Spec.NodeAutoscaling != nil {
		row.Tags = append(row.Tags, "adds nodes")
	}

	resources := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	for _, name := range slices.Sorted(maps.Keys(status.Allocatable)) {
		if strings.Contains(string(name), "/") {
			resources = append(resources, name)
		}
	}
	for _, name := range resources {
		if allocatable, requested := status.Allocatable[name], status.Requested[name]; !allocatable.IsZero() {
			row.Room = append(row.Room, gauge{name, requested.AsApproximateFloat64(), allocatable.AsApproximateFloat64()})
		}
	}
	return row
}

type migrationRow struct {
	Namespace string             `json:"namespace"`
	Name      string             `json:"name"`
	Created   metav1.Time        `json:"created"`
	Spec      v1.MigrationSpec   `json:"spec"`
	Phase     v1.MigrationPhase  `json:"phase"`
	Message   string             `json:"message,omitempty"`
	Steps     []v1.MigrationStep `json:"steps,omitempty"`
}

type workloadRow struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	verdict
	Policy   v1.Policy   `json:"policy,omitempty"`
	Images   []string    `json:"images,omitempty"`
	Desired  int32       `json:"desired"`
	Ready    int32       `json:"ready"`
	Unplaced int32       `json:"unplaced,omitempty"`
	Shares   []share     `json:"shares,omitempty"`
	Rollout  *rolloutRow `json:"rollout,omitempty"`
	// Fragile is why a workload with a spread cannot lose any one domain.
	Fragile string `json:"fragile,omitempty"`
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

	// These are beside the share.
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
	row := workloadRow{Kind: workload.WorkloadKind(), Namespace: workload.GetNamespace(), Name: workload.GetName(),
		verdict: verdictOn(workload), Policy: spec.Placement.Policy, Desired: status.DesiredReplicas,
		Ready: status.ReadyReplicas, Unplaced: status.UnplacedReplicas, Rollout: rolloutRowOf(status)}
	for i := range spec.Template.Spec.Containers {
		row.Images = append(row.Images, spec.Template.Spec.Containers[i].Image)
	}
	for i := range status.Clusters {
		row.Shares = append(row.Shares, shareOf(&status.Clusters[i]))
	}
	if survivable := meta.FindStatusCondition(status.Conditions, v1.ConditionSurvivable); survivable != nil &&
		survivable.Status == metav1.ConditionFalse {
		row.Fragile = cmp.Or(survivable.Message, survivable.Reason)
	}
	return row
}

func verdictOn(workload v1.Workload) verdict {
	status := workload.WorkloadStatus()
	switch ready := meta.FindStatusCondition(status.Conditions, v1.ConditionReady); {
	case workload.GetDeletionTimestamp() != nil:
		return verdict{healthBusy, "Deleting", "it goes once the members have dealt with its copies"}
	case ready == nil:
		return unseen
	case meta.IsStatusConditionTrue(status.Conditions, v1.ConditionStalled):
		return verdict{healthBad, ready.Reason, ready.Message}
	case ready.Status != metav1.ConditionTrue && status.ReadyReplicas < status.DesiredReplicas:
		return verdict{healthWarning, ready.Reason, ready.Message}
	case ready.Status != metav1.ConditionTrue:
		return verdict{healthBusy, ready.Reason, ready.Message}
	case status.ObservedGeneration < workload.GetGeneration():
		return verdict{healthBusy, unseen.Reason, "the controller has not seen the last change yet"}
	default:
		return verdict{healthGood, "Ready", ready.Message}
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
