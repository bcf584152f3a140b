package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// A constraint narrows what a field accepts.
type constraint func(*schema)

// constraints are keyed by the path from the field to which they are applied.
type constraints map[string][]constraint

func (c constraints) with(more constraints) constraints {
	all := maps.Clone(c)
	for path, list := range more {
		all[path] = slices.Concat(all[path], list)
	}
	return all
}

func (c constraints) applyTo(top field) error {
	unused := maps.Clone(c)
	top.walk(func(f field) {
		path := strings.TrimPrefix(f.path, top.path)
		for _, constrain := range c[path] {
			constrain(f.schema)
		}
		delete(unused, path)
	})
	if len(unused) > 0 {
		return fmt.Errorf("%s has no fields %v", top.goType.Name(), slices.Sorted(maps.Keys(unused)))
	}
	return nil
}

// rule is a CEL rule. An API server runs each on every write, also of status, wherever the field is present.
func rule(expression, message string) constraint { return ruleFor("", expression, message) }

// ruleFor is a rule whose failure is reported at fieldPath, below the field that has the rule.
func ruleFor(fieldPath, expression, message string) constraint {
	return func(s *schema) {
		s.XValidations = append(s.XValidations, apiextensionsv1.ValidationRule{
			Rule: strings.Join(strings.Fields(expression), " "), Message: message, FieldPath: fieldPath,
		})
	}
}

// costlyRule is skipped while the field is unchanged, so that a long list does not slow each write of status.
func costlyRule(expression, message string) constraint {
	return func(s *schema) {
		rule("oldSelf.hasValue() && self == oldSelf.value() || "+expression, message)(s)
		s.XValidations[len(s.XValidations)-1].OptionalOldSelf = new(true)
	}
}

// upTo allows the numbers from 0 to most.
func upTo(most float64) constraint {
	return func(s *schema) { s.Minimum, s.Maximum = new(0.0), &most }
}

func maxItems(most int64) constraint { return func(s *schema) { s.MaxItems = &most } }

func length(least, most int64) constraint {
	return func(s *schema) {
		s.MaxLength = &most
		if least > 0 {
			s.MinLength = &least
		}
	}
}

func pattern(expression string) constraint { return func(s *schema) { s.Pattern = expression } }

func oneOf(values ...string) constraint {
	return func(s *schema) {
		for _, value := range values {
			s.Enum = append(s.Enum, apiextensionsv1.JSON{Raw: []byte(strconv.Quote(value))})
		}
	}
}

// named constrains metadata.name, which controller-gen leaves out of the schema.
func named(list ...constraint) constraint {
	return func(s *schema) {
		name := schema{Type: "string"}
		for _, constrain := range list {
			constrain(&name)
		}
		s.Properties = map[string]schema{"name": name}
	}
}
