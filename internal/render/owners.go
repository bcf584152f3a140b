package render

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// SoleOwner takes Shoal's fields of an adopted object away from every other manager, because a field that one of them
// still owned could never be removed. They lose the rest of the spec too, whose values stay: kubectl owns the defaults
// that the server filled in, and a probe's timeout alone would keep that probe from being removed.
func SoleOwner(entries []metav1.ManagedFieldsEntry) ([]metav1.ManagedFieldsEntry, error) {
	sets, ours := make([]*fieldpath.Set, len(entries)), &fieldpath.Set{}
	for i, entry := range entries {
		var err error
		if sets[i], err = pathsOf(entry); err != nil {
			return nil, err
		}
		if IsShoalsApply(entry) {
			ours = sets[i]
		}
	}
	spec := fieldpath.NewSet(fieldpath.MakePathOrDie("spec"))
	var kept []metav1.ManagedFieldsEntry
	for i, entry := range entries {
		rest := sets[i]
		if rest != ours {
			rest = rest.Difference(ours).RecursiveDifference(spec)
		}
		var err error
		if kept, err = withPaths(kept, entry, rest); err != nil {
			return nil, err
		}
	}
	return kept, nil
}
