package dependency

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/internal/render"
)

// applyOverrides renders the object with the overrides of one referrer, the winner: the one whose overrides the object
// already has, or else the oldest that has any. If the overrides that the object has now fail, it stays as it is.
// Otherwise the next referrer is tried. The object is nil if there is no winner.
func applyOverrides(in *input) (desired *unstructured.Unstructured, winner *referrer, failed map[string]error) {
	const alreadyApplied, withOverrides, withoutOverrides = 0, 1, 2
	rank := func(r referrer) int {
		switch {
		case r.overridesDigest == "":
			return withoutOverrides
		case workloadName(r.workload) == in.found.overriddenBy:
			return alreadyApplied
		}
		return withOverrides
	}
	ranked := slices.SortedFunc(slices.Values(in.referrers), func(a, b referrer) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.created, b.created),
			cmp.Compare(a.workload.Name, b.workload.Name), cmp.Compare(a.workload.Kind, b.workload.Kind))
	})
	source := render.SourceOf(in.source)
	if in.found.ofFirstRelease() {
		source = render.SourceOfEarlierCopy(in.source, []byte(in.found.fields.Value()))
	}
	failed = map[string]error{}
	for _, r := range ranked {
		if failed[r.overridesDigest] != nil || !in.found.exists() && !r.write {
			continue
		}
		object, err := render.Dependency(source, render.Revision{Overrides: r.overrides}, in.cluster)
		if err == nil && render.HoldsClusterToken(object) {
			err = fmt.Errorf("spec.overrides: %s cannot be made a token", in.ref)
		}
		if err == nil {
			return object, &r, failed
		}
		failed[r.overridesDigest] = err
		if rank(r) == alreadyApplied {
			break
		}
	}
	return nil, nil, failed
}
