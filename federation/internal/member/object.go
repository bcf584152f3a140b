package member

import (
	"bytes"
	"strconv"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"shoal.dev/shoal/federation/internal/observe"
	"shoal.dev/shoal/internal/fleetapi"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// The native kinds.
const (
	Deployment  = "Deployment"
	ReplicaSet  = "ReplicaSet"
	StatefulSet = "StatefulSet"
)

// Native is a Deployment, a ReplicaSet or a StatefulSet.
type Native interface {
	metav1.Object
	runtime.Object
}

// KeyOf names a native object.
func KeyOf(native Native) observe.Owner {
	key := observe.Owner{Kind: StatefulSet, Namespace: native.GetNamespace(), Name: native.GetName()}
	switch native.(type) {
	case *appsv1.Deployment:
		key.Kind = Deployment
	case *appsv1.ReplicaSet:
		key.Kind = ReplicaSet
	}
	return key
}

// Digest reduces a native object to what Shoal keeps of it.
func Digest(native Native) *protocol.Object {
	o := &protocol.Object{
		UID:             native.GetUID(),
		ResourceVersion: native.GetResourceVersion(),
		Generation:      native.GetGeneration(),
		Managed:         native.GetLabels()[v1.LabelManaged] == "true",
		Deleting:        native.GetDeletionTimestamp() != nil,
		Placeholders:    native.GetLabels()[v1.LabelStandbyFor] != "",
	}
	if o.Managed {
		readMarks(o, native.GetAnnotations())
		readManagers(o, native.GetManagedFields())
	}
	switch n := native.(type) {
	case *appsv1.Deployment:
		s := &n.Status
		o.Replicas, o.Observed = ptr.Deref(n.Spec.Replicas, 1), s.ObservedGeneration >= n.Generation
		o.Total, o.Ready, o.Available, o.Updated = s.Replicas, s.ReadyReplicas, s.AvailableReplicas, s.UpdatedReplicas
		for _, c := range s.Conditions {
			if c.Type == appsv1.DeploymentReplicaFailure {
				readRefusal(o, c.Status, c.Reason, c.Message, c.LastTransitionTime)
			}
		}
	case *appsv1.ReplicaSet:
		s := &n.Status
		o.Replicas, o.Observed = ptr.Deref(n.Spec.Replicas, 1), s.ObservedGeneration >= n.Generation
		o.Total, o.Ready, o.Available, o.Updated = s.Replicas, s.ReadyReplicas, s.AvailableReplicas, s.Replicas
		for _, c := range s.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure {
				readRefusal(o, c.Status, c.Reason, c.Message, c.LastTransitionTime)
			}
		}
	case *appsv1.StatefulSet:
		s := &n.Status
		o.Replicas, o.Observed = ptr.Deref(n.Spec.Replicas, 1), s.ObservedGeneration >= n.Generation
		o.Total, o.Ready, o.Available, o.Updated = s.Replicas, s.ReadyReplicas, s.AvailableReplicas, s.UpdatedReplicas
		o.CurrentPodRevision, o.UpdatePodRevision = s.CurrentRevision, s.UpdateRevision
		if n.Spec.Ordinals != nil {
			o.FirstOrdinal = n.Spec.Ordinals.Start
		}
		if rolling := n.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
			o.Partition = ptr.Deref(rolling.Partition, 0)
		}
		o.KeepsClaims = !fleetapi.DeletesClaims(n.Spec.PersistentVolumeClaimRetentionPolicy)
	}
	return o
}

func readMarks(o *protocol.Object, annotations map[string]string) {
	shared := func(key string) string { return unique.Make(annotations[key]).Value() }
	o.HostUID, o.Revision = shared(v1.AnnotationHostUID), shared(v1.AnnotationRevision)
	o.Intent, o.Fingerprint = annotations[v1.AnnotationIntent], shared(v1.AnnotationFingerprint)
	// A mark that does not parse reads as zero, which the next write mends.
	o.HostGeneration, _ = strconv.ParseInt(annotations[v1.AnnotationHostGeneration], 10, 64)
	o.Serial, _ = strconv.ParseInt(annotations[v1.AnnotationSerial], 10, 64)
}

func readManagers(o *protocol.Object, entries []metav1.ManagedFieldsEntry) {
	o.Fields = unique.Make("")
	var latest *metav1.Time
	for _, entry := range entries {
		if entry.Subresource == "status" || entry.FieldsV1 == nil {
			continue
		}
		fields := entry.FieldsV1.GetRawBytes()
		switch {
		case entry.Manager == v1.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply:
			o.Fields = unique.Make(string(fields))
		case entry.Manager == v1.FieldManager, o.Scaled:
		case entry.Subresource == "scale" && bytes.Contains(fields, []byte(`"f:replicas"`)):
			o.Editor, o.Scaled = entry.Manager, true
		case latest == nil || latest.Before(entry.Time):
			o.Editor, latest = entry.Manager, entry.Time
		}
	}
}

func readRefusal(o *protocol.Object, status corev1.ConditionStatus, reason, message string, since metav1.Time) {
	if status == corev1.ConditionTrue && reason == "FailedCreate" {
		o.Refusal, o.RefusedSince = message, since.Time
	}
}
