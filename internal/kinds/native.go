package kinds

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Strategy is how a workload replaces its pods, with Kubernetes' defaults filled in.
type Strategy struct {
	// ReplacesPods is false where running pods keep their old template.
	ReplacesPods bool
	// MaxUnavailable is that of a Deployment's rolling update, and otherwise nil.
	MaxUnavailable *intstr.IntOrString
	// Ordinals is nil unless the kind has them.
	Ordinals *Ordinals
}

// Ordinals is what only a StatefulSet has.
type Ordinals struct {
	Start, Partition int
	// Ordered is true for the pod management policy OrderedReady.
	Ordered bool
	// DeletesClaims is true for a retention policy under which a volume claim can go with its pod.
	DeletesClaims bool
}

// Scale holds the fields of a copy, besides its replicas, that a plan decides.
type Scale struct {
	// MaxUnavailable, if above zero, replaces a Deployment's own.
	MaxUnavailable int32
	// FirstOrdinal, Partition and KeepClaims are for a StatefulSet.
	FirstOrdinal, Partition int32
	KeepClaims              bool
}

// State is what a native object's spec asks for, and what its status reports.
type State struct {
	Replicas int32
	// Observed is true when the status describes this spec.
	Observed                         bool
	Total, Ready, Available, Updated int32
	// Refusal is why the member creates no pods. A StatefulSet does not report that.
	Refusal      string
	RefusedSince time.Time

	// The rest is for a StatefulSet.
	FirstOrdinal, Partition               int32
	KeepsClaims                           bool
	CurrentPodRevision, UpdatePodRevision string
}

// readReplicaFailure takes a condition of that type.
func (s *State) readReplicaFailure(status corev1.ConditionStatus, reason, message string, since metav1.Time) {
	if status == corev1.ConditionTrue && reason == "FailedCreate" {
		s.Refusal, s.RefusedSince = message, since.Time
	}
}
