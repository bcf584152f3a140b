package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

type memberRow struct {
	Name string `json:"name"`
	healthStatus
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
	memberStatus := &member.Status
	row := memberRow{Name: member.Name, healthStatus: notObserved, Region: member.Labels[corev1.LabelTopologyRegion],
		Version: memberStatus.Version, Nodes: memberStatus.Nodes, ReadyNodes: memberStatus.ReadyNodes, SilentSince: memberStatus.SilentSince}
	switch ready := meta.FindStatusCondition(memberStatus.Conditions, v1.ConditionReady); {
	case ready == nil:
	case ready.Status == metav1.ConditionTrue:
		row.healthStatus = healthStatus{Health: healthGood, Reason: "Ready"}
	case ready.Reason == v1.MemberSyncing:
		row.healthStatus = healthStatus{healthBusy, ready.Reason, ready.Message}
	case ready.Reason == v1.MemberThrottled:
		row.healthStatus = healthStatus{healthWarning, ready.Reason, ready.Message}
	default:
		row.healthStatus = healthStatus{healthBad, ready.Reason, ready.Message}
	}
	for _, condition := range memberStatus.Conditions {
		if condition.Type != v1.ConditionReady && condition.Status == metav1.ConditionFalse && row.Health == healthGood {
			row.Warnings = append(row.Warnings, cmp.Or(condition.Message, condition.Reason))
		}
	}
	if memberStatus.Strays != nil {
		row.Warnings = append(row.Warnings, status.DescribeStrays(memberStatus.Strays))
	}
	if row.Health == healthGood && memberStatus.ReadyNodes == 0 && meta.IsStatusConditionFalse(memberStatus.Conditions, v1.ConditionNodesReady) {
		row.healthStatus = healthStatus{Health: healthWarning, Reason: "NoNodeReady"}
	}

	row.Tags = status.Tags(member)
	if member.Spec.NodeAutoscaling != nil {
		row.Tags = append(row.Tags, "adds nodes")
	}

	resources := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	for _, name := range slices.Sorted(maps.Keys(memberStatus.Allocatable)) {
		if strings.Contains(string(name), "/") {
			resources = append(resources, name)
		}
	}
	for _, name := range resources {
		allocatable, requested := memberStatus.Allocatable[name], memberStatus.Requested[name]
		if !allocatable.IsZero() {
			row.Room = append(row.Room, gauge{name, requested.AsApproximateFloat64(), allocatable.AsApproximateFloat64()})
		}
	}
	return row
}
