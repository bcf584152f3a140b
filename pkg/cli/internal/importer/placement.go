package importer

import (
	"maps"
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// entry returns a member's entry, without a weight where that is the default.
func entry(name string, weight int32) v1.ClusterEntry {
	if weight == 1 {
		return v1.ClusterEntry{Name: name}
	}
	return v1.ClusterEntry{Name: name, Weight: &weight}
}

// excludedEntry keeps a member from getting any replica, under any policy.
func excludedEntry(name string) v1.ClusterEntry {
	return v1.ClusterEntry{Name: name, MaxReplicas: new(int32(0))}
}

// setEntries sets the entries, and leaves out a list that says no more than the default.
func (w *workload) setEntries(at location, entries []v1.ClusterEntry) {
	switch {
	case len(entries) == 0:
		at.warn("no member is chosen, so the workload runs nowhere, as before; change spec.placement.clusters to run it")
		entries = []v1.ClusterEntry{excludedEntry(v1.AnyCluster)}
	case len(entries) == 1 && entries[0] == v1.ClusterEntry{Name: v1.AnyCluster}:
		entries = nil
	}
	w.fleet.Placement.Clusters = entries
}

// duplicate places a workload of which each member in o.placed ran a count of its own.
func duplicate(at location, o *object) {
	w, where := o.workload, *o.placed
	w.fleet.Placement.ClusterSelector = where.selector
	counts := map[string]int32{}
	for _, name := range where.names {
		counts[name] = w.replicas
	}
	if !where.listed {
		counts[v1.AnyCluster] = w.replicas
	}
	for name, count := range w.counts {
		if where.mayContain(name) {
			counts[name] = count
		}
	}
	values := slices.Sorted(maps.Values(counts))
	switch {
	case where.isEmpty():
		w.setEntries(at, nil)
	case w.kind.HasOrdinals:
		if len(counts) > 1 || !where.listed {
			at.warn("each member ran a StatefulSet of its own from the same first ordinal, but in Shoal an ordinal runs in one member " +
				"only: spec.replicas is now the fleet's total, and pods and claims get other names in all members but one")
		}
		divideByCounts(at, o, counts)
	case values[0] != values[len(values)-1] && where.isExact():
		divideByCounts(at, o, counts)
		at.warn("the members' own replica counts became weights, and spec.replicas is their sum, %d", w.replicas)
		warnOfFailover(at, o)
	default:
		most := values[len(values)-1]
		if most != w.replicas {
			o.setReplicas(most)
		}
		w.fleet.Placement.Policy = v1.PolicyDuplicated
		w.setEntries(at, entriesFor(counts, where, func(name string, count int32) v1.ClusterEntry {
			if count < most {
				return v1.ClusterEntry{Name: name, MaxReplicas: &count}
			}
			return v1.ClusterEntry{Name: name}
		}))
	}
}

// divideByCounts makes each count a weight. Dividing their sum then gives each member its count.
func divideByCounts(at location, o *object, counts map[string]int32) {
	var sum int64
	for _, count := range counts {
		sum += int64(count)
	}
	o.setReplicas(checkedCount(at, sum))
	o.workload.setEntries(at, entriesFor(counts, *o.placed, func(name string, count int32) v1.ClusterEntry {
		if sum == 0 {
			return entry(name, 1)
		}
		return entry(name, count)
	}))
}

// entriesFor makes an entry of each count, and one without replicas for each excluded member.
func entriesFor(counts map[string]int32, where memberSet, entryOf func(name string, count int32) v1.ClusterEntry) []v1.ClusterEntry {
	var entries []v1.ClusterEntry
	for _, name := range where.except {
		entries = append(entries, excludedEntry(name))
	}
	for _, name := range sortedWildcardLast(counts) {
		entries = append(entries, entryOf(name, counts[name]))
	}
	return entries
}

// sortedWildcardLast sorts the names of entries, with "*" last.
func sortedWildcardLast[V any](entries map[string]V) []string {
	names := slices.DeleteFunc(sortedKeys(entries), func(name string) bool { return name == v1.AnyCluster })
	if len(names) < len(entries) {
		names = append(names, v1.AnyCluster)
	}
	return names
}

func warnOfFailover(at location, o *object) {
	if !o.hasData() && (!o.placed.listed || len(o.placed.names) > 1) {
		at.warn("failover is now on: the replicas of a member that is unreachable for 30s, or that is full, go to the others; " +
			"spec.placement.failover: Manual and maxReplicas prevent that")
	}
}
