package importer

import (
	"encoding/json"
	"reflect"
	"slices"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// overrider converts the override rules of one object. Karmada applied each rule to what the earlier ones had left.
type overrider struct {
	o    *object
	done []appliedPatch
}

type appliedPatch struct {
	where      memberSet
	operations []v1.PatchOperation
}

func applyOverridePolicies(o *object, policies []*karmadaPolicy) {
	v := overrider{o: o}
	for _, p := range policies {
		for i, rule := range p.override.OverrideRules {
			v.addRule(p.at.in("overrideRules[%d]", i), rule)
		}
		if len(p.override.OverrideRules) == 0 {
			v.addRule(p.at, p.override.overrideRule)
		} else if !reflect.ValueOf(p.override.Overriders).IsZero() {
			p.at.fail("has both overrideRules and overriders; keep one")
		}
	}
}

func (v *overrider) addRule(at location, rule overrideRule) {
	if len(v.o.overrides) > kinds.MaxEntries {
		return // The workload will be refused, and each further rule would cost more than the last.
	}
	target := at.in("targetCluster")
	where := rule.TargetCluster.memberSet(target)
	if placed := v.o.placed; placed != nil && placed.listed && where.selector == nil && len(where.except) > 0 {
		where = where.intersect(membersNamed(placed.names...))
	}
	if where.isEmpty() {
		return
	}
	parts := []memberSet{where}
	if where.isExact() {
		parts = nil
		for _, name := range where.names {
			parts = append(parts, membersNamed(name))
		}
	}
	registry := v.onlyRegistry(rule)
	if registry != "" {
		v.o.addOverride(target, where, v1.Override{ImageRegistry: registry})
	}
	for _, part := range parts {
		e := v.patchBuilderFor(part)
		for i, change := range rule.Overriders.Image {
			e.changeImages(at.in("overriders.imageOverrider[%d]", i), change, registry == "")
		}
		implied := 0
		if registry != "" {
			implied = len(e.operations)
		}
		e.changeOtherFields(at.in("overriders"), rule)
		v.warnOfOverlap(target, e)
		v.o.addPatch(target, part, e.operations[implied:])
		if len(e.operations) > 0 {
			v.done = append(v.done, appliedPatch{part, e.operations})
		}
	}
}

// onlyRegistry returns the registry, if that is all that a rule changes in images and imageRegistry does the same.
func (v *overrider) onlyRegistry(rule overrideRule) string {
	images := rule.Overriders.Image
	if v.o.workload == nil || len(v.o.workload.template.Spec.InitContainers) > 0 || len(images) != 1 ||
		images[0].Predicate != nil || images[0].Component != "Registry" || images[0].Operator != jsontree.Replace || !registryName.MatchString(images[0].Value) {
		return ""
	}
	return images[0].Value
}

// patchBuilderFor starts from what the earlier rules are sure to have done in these members.
func (v *overrider) patchBuilderFor(where memberSet) *patchBuilder {
	e := newPatchBuilder(v.o, where)
	for _, patch := range v.done {
		if !patch.where.covers(where) {
			continue
		}
		for _, operation := range patch.operations {
			var value jsonValue
			if operation.Value == nil || json.Unmarshal(operation.Value.Raw, &value) == nil {
				e.simulate(operation.Op, operation.Path, value.value)
			}
		}
	}
	return e
}

func (v *overrider) warnOfOverlap(at location, e *patchBuilder) {
	for _, patch := range v.done {
		if patch.where.covers(e.where) || patch.where.intersect(e.where).isEmpty() || exclusive(patch.where, e.where) {
			continue
		}
		for _, operation := range e.operations {
			if slices.ContainsFunc(patch.operations, func(earlier v1.PatchOperation) bool { return earlier.Path == operation.Path }) {
				at.warn("an earlier rule changes %s of %s in %s; in a member that both match, check the result", operation.Path, v.o.title(), patch.where)
			}
		}
	}
}

// exclusive is true of two sets that need different values of one label.
func exclusive(a, b memberSet) bool {
	if a.selector == nil || b.selector == nil {
		return false
	}
	for key, value := range a.selector.MatchLabels {
		if other, set := b.selector.MatchLabels[key]; set && other != value {
			return true
		}
	}
	return false
}
