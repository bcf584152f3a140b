package importer

import (
	"cmp"
	"slices"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// weightRule gives each of some members a weight.
type weightRule struct {
	where  memberSet
	weight int32
}

// propagate places an object as the policy says, with the overrides that it has there.
func (p *karmadaPolicy) propagate(o *object, overrides []*karmadaPolicy) {
	at, placement := p.at.in("placement"), p.propagation.Placement
	groups := placement.groups(at)
	o.placed = new(union(groups))
	applyOverridePolicies(o, overrides)
	if o.workload == nil {
		return
	}
	p.convertOptions(o)
	scheduling := placement.ReplicaScheduling
	switch {
	case scheduling == nil || scheduling.Type == "Duplicated":
		o.placed = &groups[0]
		if len(groups) > 1 {
			at.in("clusterAffinities").warn("only the first group is kept, because Duplicated has no fallback")
		}
		duplicate(at, o)
		clear(o.workload.counts)
	case scheduling.Type == "Divided" || scheduling.Type == "":
		if len(groups) > 1 {
			at.in("clusterAffinities").warn("the groups became tiers: a later one takes only the replicas that the earlier ones cannot, " +
				"and gives them back when those can")
		}
		placeByRules(at, o, groups, p.weightRules(o))
		p.convertFailover(o)
	default:
		at.in("replicaScheduling.replicaSchedulingType").fail("must be Duplicated or Divided")
	}
}

// groups lists the sets of members in the order in which Karmada tries them.
func (p karmadaPlacement) groups(at location) []memberSet {
	if len(p.ClusterAffinities) == 0 {
		return []memberSet{p.ClusterAffinity.memberSet(at.in("clusterAffinity"))}
	}
	if p.ClusterAffinity != nil {
		at.fail("has both clusterAffinity and clusterAffinities; keep one")
	}
	var groups []memberSet
	for i, group := range p.ClusterAffinities {
		at := at.in("clusterAffinities[%d]", i)
		groups = append(groups, group.memberSet(at))
		for j, overflow := range group.OverflowAffinities {
			groups = append(groups, overflow.memberSet(at.in("overflowAffinities[%d]", j)))
		}
	}
	return groups
}

// union returns a set that holds all the groups, and may hold more.
func union(groups []memberSet) memberSet {
	if len(groups) == 1 {
		return groups[0]
	}
	var names []string
	for _, group := range groups {
		if !group.listed {
			return memberSet{}
		}
		names = append(names, group.names...)
	}
	return membersNamed(names...)
}

// weightRules sets the policy of a divided workload, and returns its static weights, highest first.
func (p *karmadaPolicy) weightRules(o *object) []weightRule {
	at, scheduling := p.at.in("placement.replicaScheduling"), p.propagation.Placement.ReplicaScheduling
	const byRoom = "became the policy %s, which counts room in its own way, and leaves replicas that fit nowhere Pending instead of failing"
	switch {
	case scheduling.Preference == "Aggregated":
		o.workload.fleet.Placement.Policy = v1.PolicyPacked
		at.in("replicaDivisionPreference").warn(byRoom, v1.PolicyPacked)
	case scheduling.Preference != "Weighted" && scheduling.Preference != "":
		at.in("replicaDivisionPreference").fail("must be Weighted or Aggregated")
	case scheduling.WeightPreference.DynamicWeight == "AvailableReplicas":
		o.workload.fleet.Placement.Policy = v1.PolicyCapacity
		at.in("weightPreference.dynamicWeight").warn(byRoom, v1.PolicyCapacity)
	case scheduling.WeightPreference.DynamicWeight != "":
		at.in("weightPreference.dynamicWeight").fail("must be AvailableReplicas")
	default:
		var rules []weightRule
		for i, rule := range scheduling.WeightPreference.StaticWeightList {
			at := at.in("weightPreference.staticWeightList[%d]", i)
			if rule.Weight < 1 {
				at.in("weight").fail("must be at least 1")
			}
			where := rule.TargetCluster.memberSet(at.in("targetCluster"))
			if !where.intersect(*o.placed).isEmpty() {
				rules = append(rules, weightRule{where, checkedCount(at.in("weight"), max(rule.Weight, 0))})
			}
		}
		slices.SortStableFunc(rules, func(a, b weightRule) int { return cmp.Compare(b.weight, a.weight) })
		return rules
	}
	return nil
}

// placeByRules makes each group a tier, in which a member has the weight of the first rule that holds it.
func placeByRules(at location, o *object, groups []memberSet, rules []weightRule) {
	w := o.workload
	if len(rules) == 0 {
		rules = []weightRule{{weight: 1}}
	}
	list := entryList{at: at, seen: map[string]bool{}}
	if len(groups) == 1 {
		w.fleet.Placement.ClusterSelector = groups[0].selector
		for _, name := range groups[0].except {
			list.addNamed(excludedEntry(name))
		}
		groups = []memberSet{{listed: groups[0].listed, names: groups[0].names}}
	}
	for tier, group := range groups {
		for _, rule := range rules {
			list.add(group.intersect(rule.where), rule.weight, int32(tier))
		}
	}
	entries := list.finish()
	w.setEntries(at, entries)
	if list.wildcard == nil && !list.bySelector {
		o.placed = new(o.placed.intersect(membersNamed(sortedKeys(list.seen)...)))
	}
	if w.fleet.Placement.Policy == "" && (!o.placed.isExact() || len(groups) > 1 || list.bySelector || !dividesEvenly(w.replicas, entries)) {
		at.in("replicaScheduling").warn("Shoal rounds as Karmada does, but breaks ties in another order, so an odd replica may go to another member")
	}
}

// entryList turns sets of members into entries. A member that is in several sets follows the first.
type entryList struct {
	at      location
	entries []v1.ClusterEntry
	seen    map[string]bool
	// wildcard is the entry for all other members. Once there is one, only the members in remaining still need one.
	wildcard   *v1.ClusterEntry
	remaining  memberSet
	bySelector bool
}

func (l *entryList) add(where memberSet, weight, tier int32) {
	e := entry("", weight)
	e.Tier = tier
	where = where.intersect(l.remaining)
	switch {
	case where.isEmpty():
	case where.isExact():
		for _, name := range where.names {
			e.Name = name
			if l.bySelector && !l.seen[e.Name] {
				l.at.warn("if %s also matches an earlier selector, Karmada followed that; in Shoal its name wins", e.Name)
			}
			l.addNamed(e)
		}
	case where.selector == nil:
		e.Name = v1.AnyCluster
		l.wildcard, l.remaining = &e, membersNamed(where.except...)
	default:
		e.Selector, l.bySelector = where.asSelector(l.at), true
		l.entries = append(l.entries, e)
	}
}

func (l *entryList) addNamed(e v1.ClusterEntry) {
	if !l.seen[e.Name] {
		l.seen[e.Name] = true
		l.entries = append(l.entries, e)
	}
}

func (l *entryList) finish() []v1.ClusterEntry {
	if l.wildcard == nil {
		return l.entries
	}
	for _, name := range l.remaining.names {
		if l.bySelector && !l.seen[name] {
			l.at.warn("%s gets no replicas, even if it matches a selector; remove its entry if it does", name)
		}
		l.addNamed(excludedEntry(name))
	}
	return append(l.entries, *l.wildcard)
}

// warnOfCounts warns of replica overrides that placement has not used up.
func (c *conversion) warnOfCounts(o *object) {
	if o.workload != nil && len(o.workload.counts) > 0 {
		c.warn(o.doc, "spec.replicas", "the override of the count in %s is left out, because the workload is divided; use minReplicas and maxReplicas",
			membersNamed(sortedKeys(o.workload.counts)...))
	}
}
