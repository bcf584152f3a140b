package cluster

import (
	"bytes"
	"strconv"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const maxDroppedFields = 4

// Summarize reduces a native object to what Shoal keeps of it.
func Summarize(kind *kinds.Kind, native kinds.Native) *protocol.Object {
	o := &protocol.Object{
		UID:             native.GetUID(),
		ResourceVersion: native.GetResourceVersion(),
		Generation:      native.GetGeneration(),
		Managed:         native.GetLabels()[v1.LabelManaged] == "true",
		Deleting:        native.GetDeletionTimestamp() != nil,
		Placeholders:    native.GetLabels()[v1.LabelStandbyFor] != "",
	}
	if o.Managed {
		readAnnotations(o, native.GetAnnotations())
		readManagers(o, native.GetManagedFields())
		o.Dropped = util.JoinList(render.DroppedFields([]byte(o.Fields.Value()), &kind.Template(native).Spec), maxDroppedFields)
	}
	s := kind.State(native)
	o.Replicas, o.FirstOrdinal, o.Partition, o.KeepsClaims = s.Replicas, s.FirstOrdinal, s.Partition, s.KeepsClaims
	o.Observed, o.Total, o.Ready, o.Available, o.Updated = s.Observed, s.Total, s.Ready, s.Available, s.Updated
	o.Refusal, o.RefusedSince = s.Refusal, s.RefusedSince
	o.CurrentPodRevision, o.UpdatePodRevision = s.CurrentPodRevision, s.UpdatePodRevision
	return o
}

func readAnnotations(o *protocol.Object, annotations map[string]string) {
	shared := func(key string) string { return unique.Make(annotations[key]).Value() }
	o.HostUID, o.Revision = shared(v1.AnnotationHostUID), shared(v1.AnnotationRevision)
	o.Intent, o.Fingerprint = annotations[v1.AnnotationIntent], shared(v1.AnnotationFingerprint)
	o.HostVersion = shared(v1.AnnotationHostVersion)
	// An annotation that does not parse reads as zero, and the next write corrects it.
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
		case render.IsShoalsApply(entry):
			fields, o.OwnsRestart = render.WithoutRestart(entry)
			o.Fields = unique.Make(string(fields))
		case entry.Manager == v1.FieldManager, o.Scaled:
		case entry.Subresource == "scale" && bytes.Contains(fields, []byte(`"f:replicas"`)):
			o.Editor, o.Scaled = entry.Manager, true
		case latest == nil || latest.Before(entry.Time):
			o.Editor, latest = entry.Manager, entry.Time
		}
	}
}
