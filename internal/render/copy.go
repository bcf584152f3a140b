package render

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// Marks identify the host object, and the template, from which a copy was written.
type Marks struct {
	HostUID        types.UID
	HostGeneration int64
	// HostVersion is left out if it is empty, as it is in the copies of earlier releases.
	HostVersion string
	Fingerprint string
}

// Intent is a digest of what Copy returns for the step, without the marks and the serial.
func (b *Base) Intent(step scheduler.Step) string {
	return Digest(b.digest, step.Revision, step.Replicas, step.MaxUnavailable, step.FirstOrdinal, step.Partition, step.KeepClaims)
}

// Copy returns what to apply in the member for a step.
func (b *Base) Copy(step scheduler.Step, marks Marks) Manifest {
	m := Manifest(setFields(b.object))
	jsontree.EnsureMap(m, "metadata", "labels")[v1.LabelManaged] = "true"
	annotations := jsontree.EnsureMap(m, "metadata", "annotations")
	annotations[v1.AnnotationHostUID] = string(marks.HostUID)
	annotations[v1.AnnotationHostGeneration] = strconv.FormatInt(marks.HostGeneration, 10)
	if marks.HostVersion != "" {
		annotations[v1.AnnotationHostVersion] = marks.HostVersion
	}
	annotations[v1.AnnotationFingerprint] = marks.Fingerprint
	annotations[v1.AnnotationSerial] = strconv.FormatInt(step.Serial, 10)
	annotations[v1.AnnotationRevision] = step.Revision
	annotations[v1.AnnotationIntent] = b.Intent(step)

	jsontree.EnsureMap(m, "spec")["replicas"] = int64(step.Replicas)
	b.kind.SetScale(m, b.object, kinds.Scale{
		MaxUnavailable: step.MaxUnavailable, FirstOrdinal: step.FirstOrdinal, Partition: step.Partition, KeepClaims: step.KeepClaims,
	})
	return m
}

// Object returns the copy for comparison: its counts and ordinals are zero, and the values of its marks mean nothing.
func (b *Base) Object() *unstructured.Unstructured { return b.Copy(scheduler.Step{}, Marks{}).Object() }
