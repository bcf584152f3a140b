package importer

import (
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// preferences is how both KubeFed and Federation v1 were told to divide replicas.
type preferences struct {
	Rebalance bool                  `json:"rebalance"`
	Clusters  map[string]preference `json:"clusters"`
}

type preference struct {
	Weight      int64  `json:"weight"`
	MinReplicas int64  `json:"minReplicas"`
	MaxReplicas *int64 `json:"maxReplicas"`
}

func evenPreferences() map[string]preference {
	return map[string]preference{v1.AnyCluster: {Weight: 1}}
}

// divide places a workload by preferences, among the members in o.placed.
func divide(at location, o *object, p preferences) {
	w, allowed := o.workload, *o.placed
	// written holds, for each entry to make, the key of the preference that it follows.
	written := map[string]string{}
	if _, set := p.Clusters[v1.AnyCluster]; set {
		for _, name := range allowed.names {
			written[name] = v1.AnyCluster
		}
	}
	for name := range p.Clusters {
		if allowed.mayContain(name) {
			written[name] = name
		}
	}
	var entries []v1.ClusterEntry
	for _, name := range sortedWildcardLast(written) {
		if name != v1.AnyCluster {
			checkedName(at.in("clusters"), name)
		}
		entries = append(entries, preferredEntry(at.in("clusters.%s", written[name]), name, p.Clusters[written[name]]))
	}
	if _, hasWildcard := written[v1.AnyCluster]; !hasWildcard {
		o.placed = new(allowed.intersect(membersNamed(sortedKeys(written)...)))
	}
	w.fleet.Placement.ClusterSelector = allowed.selector
	if !p.Rebalance {
		w.fleet.Placement.Rebalance = new(false)
	}
	w.setEntries(at.in("clusters"), entries)
	if o.placed.listed && len(entries) < 2 {
		return
	}
	for _, e := range entries {
		if e.MinReplicas > 0 {
			at.in("clusters.%s.minReplicas", written[e.Name]).warn("the weighted share came on top of the minimum; " +
				"in Shoal the minimum is a floor under that share, so the layout may differ")
		}
	}
	if !o.placed.isExact() || !dividesEvenly(w.replicas, entries) {
		at.in("clusters").warn("shares were rounded up, largest weight first; Shoal rounds to the nearest, so a member's count may differ")
	}
	if o.hasData() {
		at.in("clusters").warn("replicas left a member that was not ready; Shoal does not fail over a workload with data, unless spec.placement.failover is Automatic")
	} else {
		at.in("clusters").warn("failover is on, and sooner: Shoal replaces the replicas of a member that is unreachable for 30s (spec.placement.failoverAfter)")
	}
}

func preferredEntry(at location, name string, p preference) v1.ClusterEntry {
	e := entry(name, checkedCount(at.in("weight"), p.Weight))
	e.MinReplicas = checkedCount(at.in("minReplicas"), p.MinReplicas)
	if p.MaxReplicas != nil && *p.MaxReplicas <= kinds.MaxCount {
		e.MaxReplicas = new(checkedCount(at.in("maxReplicas"), *p.MaxReplicas))
		if *e.MaxReplicas < e.MinReplicas {
			at.in("maxReplicas").warn("is below minReplicas, which took precedence; raised to %d", e.MinReplicas)
			e.MaxReplicas = &e.MinReplicas
		}
	}
	return e
}

// dividesEvenly is true if every way of rounding gives the same layout.
func dividesEvenly(total int32, entries []v1.ClusterEntry) bool {
	weightOf := func(e v1.ClusterEntry) int64 {
		if e.Weight == nil {
			return 1
		}
		return int64(*e.Weight)
	}
	var sum int64
	for _, e := range entries {
		sum += weightOf(e)
	}
	for _, e := range entries {
		part := int64(total) * weightOf(e)
		if sum > 0 && (part%sum != 0 || e.MaxReplicas != nil && part/sum > int64(*e.MaxReplicas)) {
			return false
		}
	}
	return true
}
