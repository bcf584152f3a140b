package render

import (
	"bytes"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// SoleOwner takes Shoal's fields of an adopted object away from every other manager, because a field that one of them
// still owned could never be removed. They lose the rest of the spec too, whose values stay: kubectl owns the defaults
// that the server filled in, and a probe's timeout alone would keep that probe from being removed.
func SoleOwner(entries []metav1.ManagedFieldsEntry) ([]metav1.ManagedFieldsEntry, error) {
	sets, ours := make([]*fieldpath.Set, len(entries)), &fieldpath.Set{}
	for i, entry := range entries {
		sets[i] = &fieldpath.Set{}
		if err := sets[i].FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
			return nil, fmt.Errorf("reading the fields of manager %s: %w", entry.Manager, err)
		}
		if entry.Manager == v1.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply {
			ours = sets[i]
		}
	}
	spec := fieldpath.NewSet(fieldpath.MakePathOrDie("spec"))
	var kept []metav1.ManagedFieldsEntry
	for i, entry := range entries {
		if sets[i] != ours {
			rest := sets[i].Difference(ours).RecursiveDifference(spec)
			raw, err := rest.ToJSON()
			if err != nil {
				return nil, err
			}
			if rest.Empty() {
				continue
			}
			entry.FieldsV1 = metav1.NewFieldsV1(string(raw))
		}
		kept = append(kept, entry)
	}
	return kept, nil
}
