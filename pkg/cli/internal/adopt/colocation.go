package adopt

import (
	"fmt"
	"slices"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// colocationOf returns the colocation under which no pod of these workloads moves, or says why there is none.
func colocationOf(plans []*Plan) (colocation *v1.Colocation, whyNot string) {
	var members, layouts []string
	for _, p := range plans {
		members = append(members, p.runsIn()...)
		layouts = append(layouts, p.Workload.GetName()+" runs "+p.Layout())
	}
	if members = slices.Compact(slices.Sorted(slices.Values(members))); len(members) == 0 {
		return nil, "none of its workloads has a replica"
	}
	for _, p := range plans {
		has := p.runsIn()
		if len(has) == 0 {
			// A workload at zero needs no replica in the members, but its placement will select only those with a copy.
			has = membersOf(p.copies)
		}
		if slices.ContainsFunc(members, func(name string) bool { return !slices.Contains(has, name) }) {
			return nil, "its workloads do not all run in the same members: " + util.JoinClauses(layouts, maxListed)
		}
	}
	for _, p := range plans {
		if len(members) > 1 && kinds.Of(p.Workload).HasOrdinals {
			return nil, fmt.Sprintf("it runs in %d members, and with the StatefulSet %s it could be colocated in only one", len(members), p.Workload.GetName())
		}
	}
	return &v1.Colocation{Clusters: int32(len(members))}, ""
}

// runsIn names the members in which the workload has replicas.
func (p *Plan) runsIn() []string {
	return membersOf(slices.DeleteFunc(slices.Clone(p.copies), func(c memberObject) bool { return c.replicas() == 0 }))
}
