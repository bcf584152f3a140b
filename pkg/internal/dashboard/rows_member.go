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
	"shoal.dev/shoal/pkg/internal/fleetview"
)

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
	if row.Health == healthGood && status.ReadyNodes == 0 && meta.IsStatusConditionFalse(status.Conditions, v1.ConditionNodesReady) {
		row.verdict = verdict{Health: healthWarning, Reason: "NoNodeReady"}
	}

	row.Tags = fleetview.Tags(member)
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
		allocatable, requested := status.Allocatable[name], status.Requested[name]
		if !allocatable.IsZero() {
			row.Room = append(row.Room, gauge{name, requested.AsApproximateFloat64(), allocatable.AsApproximateFloat64()})
		}
	}
	return row
}
