package fuzz_test

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"shoal.dev/shoal/internal/render/jsontree"
)

type schema = apiextensionsv1.JSONSchemaProps

// These are values at the edges of what a schema, a Go type or Shoal can take.
var (
	oddNumbers = []any{0, 1, -1, 2, 3, 7, 100, 1000, 1_000_000, math.MaxInt32, math.MinInt32, math.MaxInt32 + 1, math.MaxInt64, math.MinInt64,
		0.5, 30.000000000000004, 1.0000000000000002, 9007199254740993.0, 1e18, 9.3e18, 1e308, 1e-308}
	oddQuantities = []any{"0", "1", "-1", "100m", "1n", "0.1n", "1Gi", "8Ei", "1e3", "1e18", "1e99", "1e999", "1e-999", "1e999999999", ".", "+.5E",
		"9223372036854775807", "99999999999999999999999Ei", strings.Repeat("9", 5000), 0.5, 1e308}
	oddTexts = []any{"", " ", "a", "b", "c", "*", "web", "settings", "app", "0", "-1", "0%", "50%", "100%", "9999%", "0s", "1ns", "1s", "100000h",
		"2026-02-30T00:00:00Z", "0000-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "/", "..", "a/b", "%s", "\x1b[2J", "\x00", "é", "v1", "apps/v1",
		"In", "Exists", "NoExecute", "Always", "ConfigMap", "Secret", "Service", "kubernetes.io/hostname", "example.com/gpu", "cpu", "pods",
		"$patch", strings.Repeat("x", 63), strings.Repeat("y", 100_000)}
	oddValues  = []any{nil, true, []any{}, []any{nil}, []any{[]any{}}, []any{map[string]any{}}, map[string]any{}, map[string]any{"": nil}}
	directives = []string{"$patch", "$retainKeys", "$setElementOrder/containers", "$deleteFromPrimitiveList/args"}
)

// generator changes objects at random, mostly within their schema.
type generator struct{ *rand.Rand }

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

// oneOf returns a copy, as decoded JSON that keeps each number as it is written.
func (g generator) oneOf(lists ...[]any) any { return clone(pick(g, pick(g, lists...)...)) }

func clone(value any) (copied any) {
	data, _ := json.Marshal(value)
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	_ = decoder.Decode(&copied)
	return copied
}

// change returns the value, which may be nil, with one more or one other leaf.
func (g generator) change(s *schema, value any) any {
	switch {
	case g.IntN(25) == 0:
		return g.oneOf(oddValues)
	case len(s.Enum) > 0:
		return clone(pick(g, s.Enum...))
	case s.Type == "object":
		return g.changeObject(s, jsontree.Map(value))
	case s.Type == "array":
		items := jsontree.List(value)
		if len(items) == 0 || g.IntN(3) == 0 {
			items = append(items, nil)
		}
		i := g.IntN(len(items))
		items[i] = g.change(s.Items.Schema, items[i])
		return items
	case s.Type == "boolean":
		return g.IntN(2) == 0
	case s.Type == "integer":
		return g.oneOf(oddNumbers)
	case s.Type == "string":
		return g.oneOf(oddTexts)
	case s.XIntOrString:
		return g.oneOf(oddNumbers, oddTexts)
	}
	return g.oneOf(oddQuantities, oddQuantities, oddNumbers)
}

func (g generator) changeObject(s *schema, fields map[string]any) any {
	if fields == nil {
		fields = map[string]any{}
	}
	for _, name := range s.Required {
		if property := s.Properties[name]; fields[name] == nil {
			fields[name] = g.change(&property, nil)
		}
	}
	if len(s.Properties) > 0 {
		name := pick(g, slices.Sorted(maps.Keys(s.Properties))...)
		property := s.Properties[name]
		fields[name] = g.change(&property, fields[name])
	} else if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		fields[pick(g, "cpu", "memory", "pods", "example.com/gpu", "app", "")] = g.change(s.AdditionalProperties.Schema, nil)
	}
	return fields
}

// changeAt is change for the object at a path of property names.
func (g generator) changeAt(s *schema, object map[string]any, path ...string) {
	for _, name := range path {
		s = new(s.Properties[name])
	}
	g.changeObject(s, jsontree.EnsureMap(object, path...))
}

// changeWorkload gives the parts that Shoal reads itself more weight than their size would.
func (g generator) changeWorkload(s *schema, w map[string]any) {
	switch spec := jsontree.Map(w, "spec"); g.IntN(8) {
	case 0, 1:
		spec["overrides"] = append(jsontree.List(spec, "overrides"), g.override(s, w))
	case 2, 3:
		g.changeAt(s, w, "spec", "placement")
	case 4:
		g.changeAt(s, w, "spec", "template", "spec")
	case 5:
		container := s.Properties["spec"].Properties["template"].Properties["spec"].Properties["containers"].Items.Schema
		if containers := jsontree.List(spec, "template", "spec", "containers"); len(containers) > 0 && jsontree.Map(containers[0]) != nil {
			g.changeAt(container, jsontree.Map(containers[0]), pick(g, nil, []string{"resources"})...)
		}
	default:
		g.changeAt(s, w, "spec")
	}
}

// override is for the copy or for a ConfigMap. The schema says nothing about what is in its merge or its values.
func (g generator) override(s *schema, w map[string]any) map[string]any {
	override := map[string]any{"clusterSelector": map[string]any{}}
	target := map[string]any{"spec": map[string]any{"template": clone(jsontree.Value(w, "spec", "template"))}}
	for range 1 + g.IntN(3) {
		g.changeAt(s, target, "spec", "template", "spec")
	}
	if g.IntN(5) == 0 {
		override["target"] = map[string]any{"kind": "ConfigMap", "name": "settings"}
		target = map[string]any{"data": map[string]any{"key": g.oneOf(oddTexts, oddValues)}}
	}
	if g.IntN(2) == 0 {
		if at, _ := jsontree.Lookup(target, g.pointerInto(target)); jsontree.Map(at) != nil && g.IntN(2) == 0 {
			jsontree.Map(at)[pick(g, directives...)] = g.oneOf(oddValues, []any{"replace", "delete", "merge"})
		}
		override["merge"] = target
		return override
	}
	var patch []any
	for range 1 + g.IntN(3) {
		operation := map[string]any{"op": pick(g, "add", "add", "remove", "replace", "move", "copy", "test"), "path": g.pointerInto(target)}
		if operation["op"] == "move" || operation["op"] == "copy" {
			operation["from"] = g.pointerInto(target)
		} else if value, found := jsontree.Lookup(target, operation["path"].(string)); found && g.IntN(2) == 0 {
			operation["value"] = value
		} else {
			operation["value"] = g.oneOf(oddValues, oddValues, oddNumbers, oddQuantities)
		}
		patch = append(patch, operation)
	}
	override["patch"] = patch
	return override
}

// pointerInto returns a JSON pointer to a value of the tree, or to just beside one.
func (g generator) pointerInto(tree any) (pointer string) {
	for depth := 0; depth < 2 || g.IntN(5) > 0; depth++ {
		var step string
		if fields, items := jsontree.Map(tree), jsontree.List(tree); len(fields) > 0 {
			step = pick(g, slices.Sorted(maps.Keys(fields))...)
			tree = fields[step]
		} else if len(items) > 0 {
			i := g.IntN(len(items))
			step, tree = strconv.Itoa(i), items[i]
		} else {
			return pointer + pick(g, "", "", "", "/-", "/-1", "/99999999999999999999", "/", "/~")
		}
		pointer += "/" + jsontree.Escape(step)
	}
	return pointer
}
