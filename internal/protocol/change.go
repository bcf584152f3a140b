package protocol

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// Change is what a step asks to be done to a copy.
type Change int

// The changes.
const (
	None Change = iota
	Create
	Adopt
	Update
	Remove
)

// ForStep returns the write that takes a copy, which may be nil, to a step of that intent. It has no errand yet, and is
// nil where nothing is to be done.
func ForStep(step scheduler.Step, from *Object, intent string) (*Write, Change) {
	var change Change
	switch {
	case step.Remove && from != nil:
		change, intent = Remove, "remove"
	case step.Remove:
		return nil, None
	case from == nil:
		change = Create
	case !from.Managed:
		change = Adopt
	case step.Force || from.Intent != intent:
		change = Update
	default:
		return nil, None
	}
	return &Write{Slot: Slot{Member: step.Member}, Condition: Condition{From: from, Strict: step.Shrinks},
		Intent: intent, Replicas: step.Replicas, AfterStatus: step.AfterStatus}, change
}

// ForPlaceholders returns a write to the placeholders of a step. They serve nobody, so it waits for nothing.
func ForPlaceholders(step scheduler.Step, from *Object, intent string) *Write {
	return &Write{Slot: Slot{Member: step.Member, Placeholders: true}, Condition: Condition{From: from}, Intent: intent, Replicas: step.Placeholders}
}

// StatefulPod is one pod of a StatefulSet.
type StatefulPod struct {
	Name    string
	Ordinal int32
	// Revision is the pod's controller-revision-hash.
	Revision string
	// Ready is false for a pod that is terminating or stranded, whatever its status says.
	Ready       bool
	Terminating bool
}

// ForStuckPod returns the write that deletes a StatefulSet's pod that is not Ready, and not of the revision that its
// ordinal should have: under OrderedReady its controller would wait for it for ever, so that neither a fix nor a
// rollback could reach it. In a fenced member any pod that is not Ready will do, since a zeroed set stops at its first
// pod that cannot end, and the others would start again with their nodes. The write is nil where no pod is stuck.
func ForStuckPod(step scheduler.Step, w v1.Workload, cluster *v1.MemberCluster, c *Object, pods func() []StatefulPod) (*Write, StatefulPod) {
	set, isSet := w.(*v1.FleetStatefulSet)
	if !isSet || c == nil || !c.Observed {
		return nil, StatefulPod{}
	}
	zeroed := c.Replicas == 0 && slices.ContainsFunc(cluster.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintFenced })
	if !zeroed && (set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType || c.Ready >= c.Replicas) {
		return nil, StatefulPod{}
	}
	for _, pod := range pods() {
		index := pod.Ordinal - c.FirstOrdinal
		right := pod.Revision == c.UpdatePodRevision || index < c.Partition && pod.Revision == c.CurrentPodRevision
		if !pod.Ready && !pod.Terminating && (zeroed || !right && index >= 0 && index < c.Replicas) {
			return &Write{Slot: Slot{Member: step.Member}, Condition: Condition{From: c, Strict: true},
				Intent: "delete " + pod.Name, Replicas: step.Replicas, AfterStatus: step.AfterStatus, OfPod: true}, pod
		}
	}
	return nil, StatefulPod{}
}
