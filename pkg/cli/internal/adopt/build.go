package adopt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"shoal.dev/shoal/internal/render/jsontree"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// unoverridable are the fields that no override may change, and that the copies cannot give up either.
var unoverridable = []string{"spec.selector", "spec.podManagementPolicy"}

// describeCopies returns a workload that is rendered as each of the copies is, and has no placement.
func (p *Plan) describeCopies() (v1.Workload, error) {
	essences := make([]fields, len(p.copies))
	for i, c := range p.copies {
		var err error
		if essences[i], err = essence(c.Unstructured); err != nil {
			return nil, fmt.Errorf("%s: %w", c, err)
		}
	}
	base := commonest(p.copies, essences)
	w, err := workloadOf(base)
	if err != nil {
		return nil, err
	}
	var set overrideSet
	for i, c := range p.copies {
		want := essences[i]
		// One update strategy holds across the fleet. The checks tell what that does to this member.
		delete(jsontree.Map(want, "spec"), "updateStrategy")
		if jsontree.Map(base, "spec", "updateStrategy") != nil {
			jsontree.Map(want, "spec")["updateStrategy"] = jsontree.Map(base, "spec", "updateStrategy")
		}
		differing := jsontree.Differences(base, want)
		if j := slices.IndexFunc(differing, func(d jsontree.Difference) bool { return slices.ContainsFunc(unoverridable, d.Under) }); j >= 0 {
			p.refuse("%s differs from the others in a field that must be the same everywhere, and cannot be changed:\n  %s\n"+
				"Leave %s out with --from, or create the object there anew", c, describeDifference(differing[j]), c.in.Name)
			continue
		}
		overrides, err := copyOverrides(w, c.in.MemberCluster, want)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c, err)
		}
		set.add(c.in.Name, overrides)
		if len(differing) > 0 {
			p.change("override for %s: %s", c.in.Name, util.JoinList(jsontree.Paths(differing), mostShown))
		}
		if slices.ContainsFunc(differing, func(d jsontree.Difference) bool { return strings.HasSuffix(d.Path, ".image") }) && overrides[0].ImageRegistry == "" {
			p.warn("an override keeps the image that %s runs; a new image in the template reaches it only once you remove that", c.in.Name)
		}
	}
	set.replace(w.WorkloadSpec(), nil)
	return w, nil
}

// takeTemplate gives the host's workload the template, the other native fields and the overrides of a described one. It
// keeps the fields that cannot be changed.
func takeTemplate(w, described v1.Workload) {
	spec, from := w.WorkloadSpec(), described.WorkloadSpec()
	spec.Template, spec.MinReadySeconds = from.Template, from.MinReadySeconds
	spec.Overrides = slices.Concat(from.Overrides, slices.DeleteFunc(spec.Overrides, func(o v1.Override) bool { return o.Target == nil }))
	w.SetLabels(union(w.GetLabels(), described.GetLabels()))
	w.SetAnnotations(union(w.GetAnnotations(), described.GetAnnotations()))
	switch w := w.(type) {
	case *v1.FleetDeployment:
		from := &described.(*v1.FleetDeployment).Spec
		w.Spec.Strategy = from.Strategy
		w.Spec.ProgressDeadlineSeconds = from.ProgressDeadlineSeconds
	case *v1.FleetStatefulSet:
		from := &described.(*v1.FleetStatefulSet).Spec
		w.Spec.UpdateStrategy = from.UpdateStrategy
		w.Spec.PersistentVolumeClaimRetentionPolicy = from.PersistentVolumeClaimRetentionPolicy
	}
}

func union(a, b map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, a)
	maps.Copy(all, b)
	return all
}
