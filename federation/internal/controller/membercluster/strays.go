package membercluster

import (
	"cmp"
	"slices"

	"shoal.dev/shoal/federation/internal/capacity"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// maxListedStrays bounds the list in a member's status.
const maxListedStrays = 100

// summarizeStrays returns nil if there are none. It sorts keys.
func summarizeStrays(keys []capacity.WorkloadKey) *v1.Strays {
	if len(keys) == 0 {
		return nil
	}
	slices.SortFunc(keys, func(a, b capacity.WorkloadKey) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	strays := &v1.Strays{Count: int32(len(keys))}
	for _, key := range keys[:min(len(keys), maxListedStrays)] {
		strays.Objects = append(strays.Objects, v1.StrayObject(key))
	}
	return strays
}
