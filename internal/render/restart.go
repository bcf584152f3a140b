package render

import (
	"bytes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"shoal.dev/shoal/internal/render/jsontree"
)

// KubectlRestartedAt is the annotation of a pod template that `kubectl rollout restart` sets. A restart in a member
// overwrites the value from the host. That is no drift: to undo it would replace the pods a second time.
const KubectlRestartedAt = "kubectl.kubernetes.io/restartedAt"

var restartPath = fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations", KubectlRestartedAt))

// WithoutRestart takes that annotation out of the fields of an entry, and reports whether they had it.
func WithoutRestart(entry metav1.ManagedFieldsEntry) (fieldsV1 []byte, had bool) {
	fieldsV1 = entry.FieldsV1.GetRawBytes()
	if !bytes.Contains(fieldsV1, []byte(KubectlRestartedAt)) {
		return fieldsV1, false
	}
	paths, err := pathsOf(entry)
	if err != nil {
		return fieldsV1, false
	}
	rest, _ := paths.Difference(restartPath).ToJSON() // A set that was decoded encodes.
	return rest, !paths.Intersection(restartPath).Empty()
}

// LeaveRestart takes that annotation out of a copy's manifest, so that the member's value stays.
func (m Manifest) LeaveRestart() {
	metadata := jsontree.Map(map[string]any(m), "spec", "template", "metadata")
	annotations := jsontree.Map(metadata, "annotations")
	if delete(annotations, KubectlRestartedAt); len(annotations) == 0 {
		delete(metadata, "annotations")
	}
}
