package render

import (
	"fmt"
	"strings"

	"shoal.dev/shoal/internal/render/jsontree"
)

const (
	// overrideBudget is what the overrides of one object may cost in one member. A unit is about one JSON value that is
	// read. An override of an ordinary Deployment costs under 1,000.
	overrideBudget = 200_000
	// bytesPerUnit is how much text costs as much as one value.
	bytesPerUnit = 64
	// levelsPerUnit makes deeply nested values cost more, because the patch library scans them again at each level.
	levelsPerUnit = 16
	// comparisonsPerUnit is for merges, which compare each item or key with every other.
	comparisonsPerUnit = 32
)

var errOverBudget = fmt.Errorf("the overrides for this member cost more than the budget of %d values; "+
	"use fewer overrides, or make the object or its lists smaller", overrideBudget)

// budget counts the work of overrides, so that no workload can keep the controller busy. Work is paid for before it is
// done. The zero value is a full budget.
type budget struct{ spent int }

func (b *budget) spend(cost int) error {
	if b.spent += cost; b.spent > overrideBudget {
		return errOverBudget
	}
	return nil
}

// measure returns the number of values in a JSON text, and the cost of reading them.
func measure(data []byte) (values, cost int) {
	var depth, weighted int
	var inString, escaped bool
	for _, c := range data {
		units := 1
		switch {
		case inString:
			inString, escaped = escaped || c != '"', !escaped && c == '\\'
		case c == '"':
			inString = true
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			depth++
			fallthrough
		case c == ',':
			values, units = values+1, bytesPerUnit
		}
		weighted += units * (1 + depth/levelsPerUnit)
	}
	return values, weighted / bytesPerUnit
}

// listMergeCost is what a strategic merge spends on lists. It merges each list of the patch with a list of the same key,
// which the patch itself may have made longer.
func listMergeCost(object, patch map[string]any) (cost int) {
	longest, added, merges := map[string]int{}, map[string]int{}, map[string]int{}
	eachList(object, func(key string, length int) { longest[key] = max(longest[key], length) })
	eachList(patch, func(key string, length int) { added[key], merges[key] = added[key]+length, merges[key]+1 })
	for key, count := range merges {
		length := longest[key] + added[key]
		cost += count * (length * length / comparisonsPerUnit)
	}
	return cost
}

// eachList takes a directive, such as $setElementOrder/env, for the list that it names.
func eachList(tree map[string]any, visit func(key string, length int)) {
	jsontree.Walk(tree, func(_ string, fields map[string]any) {
		for key, value := range fields {
			if items, isList := value.([]any); isList {
				visit(key[strings.LastIndexByte(key, '/')+1:], len(items))
			}
		}
	})
}
