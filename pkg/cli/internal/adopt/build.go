package adopt

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/render/jsontree"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// workloadFromCopies returns a workload, without a placement, whose template and overrides reproduce every copy.
func (p *Plan) workloadFromCopies() (v1.Workload, error) {
	normalized := make([]fields, len(p.copies))
	for i, c := range p.copies {
		var err error
		if normalized[i], err = normalize(c.Unstructured); err != nil {
			return nil, fmt.Errorf("%s: %w", c, err)
		}
	}
	base := mostCommon(p.copies, normalized)
	w, err := workloadOf(base)
	if err != nil {
		return nil, err
	}
	var set overrideSet
	for i, c := range p.copies {
		want := normalized[i]
		// The whole fleet has one update strategy. The dry run reports what that changes in this member.
		delete(jsontree.Map(want, "spec"), "updateStrategy")
		if jsontree.Map(base, "spec", "updateStrategy") != nil {
			jsontree.Map(want, "spec")["updateStrategy"] = jsontree.Map(base, "spec", "updateStrategy")
		}
		differing := jsontree.Differences(base, want)
		if j := slices.IndexFunc(differing, isImmutable); j >= 0 {
			p.refuse("%s differs from the others in a field that must be the same everywhere, and cannot be changed:\n  %s\n"+
				"Leave %s out with --from, or create the object there anew", c, describeDifference(differing[j]), c.member.Name)
			continue
		}
		overrides, err := copyOverrides(w, c.member.MemberCluster, want)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c, err)
		}
		set.add(c.member.Name, overrides)
		if len(differing) > 0 {
			p.change("override for %s: %s", c.member.Name, util.JoinList(jsontree.Paths(differing), maxListed))
		}
		if slices.ContainsFunc(differing, func(d jsontree.Difference) bool { return strings.HasSuffix(d.Path, ".image") }) && overrides[0].ImageRegistry == "" {
			p.warn("an override keeps the image that %s runs; remove the override to let a new image in the template reach that member", c.member.Name)
		}
	}
	set.replace(w.WorkloadSpec(), nil)
	return w, nil
}

// takeTemplate gives the host's workload the template, the other native fields and the overrides of one that was built
// from the copies. It keeps the fields that cannot be changed.
func takeTemplate(w, fromCopies v1.Workload) {
	spec, from := w.WorkloadSpec(), fromCopies.WorkloadSpec()
	spec.Template, spec.MinReadySeconds = from.Template, from.MinReadySeconds
	spec.Overrides = slices.Concat(from.Overrides, slices.DeleteFunc(spec.Overrides, func(o v1.Override) bool { return o.Target == nil }))
	w.SetLabels(labels.Merge(w.GetLabels(), fromCopies.GetLabels()))
	w.SetAnnotations(labels.Merge(w.GetAnnotations(), fromCopies.GetAnnotations()))
	switch w := w.(type) {
	case *v1.FleetDeployment:
		from := &fromCopies.(*v1.FleetDeployment).Spec
		w.Spec.Strategy = from.Strategy
		w.Spec.ProgressDeadlineSeconds = from.ProgressDeadlineSeconds
	case *v1.FleetStatefulSet:
		from := &fromCopies.(*v1.FleetStatefulSet).Spec
		w.Spec.UpdateStrategy = from.UpdateStrategy
		w.Spec.PersistentVolumeClaimRetentionPolicy = from.PersistentVolumeClaimRetentionPolicy
	}
}

func isImmutable(d jsontree.Difference) bool {
	return render.IsImmutable(render.TargetCopy, jsontree.Split(d.Pointer))
}
