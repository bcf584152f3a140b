package main

import (
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

// field is a place in a CRD's schema, with the Go type that decodes it.
type field struct {
	// path is as in spec.overrides[].patch, and empty at the top.
	path   string
	schema *schema
	goType reflect.Type
	// foreign is true inside one of Kubernetes' own types.
	foreign  bool
	required bool
}

// walk visits the field and all below it, parents first, in the order of the Go source. A visit may change the schema.
func (f field) walk(visit func(field)) {
	for f.goType.Kind() == reflect.Pointer {
		f.goType = f.goType.Elem()
	}
	visit(f)
	switch s := f.schema; {
	case s.Items != nil:
		field{f.path + "[]", s.Items.Schema, f.goType.Elem(), f.foreign, false}.walk(visit)
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		field{f.path + "{}", s.AdditionalProperties.Schema, f.goType.Elem(), f.foreign, false}.walk(visit)
	case f.goType.Kind() == reflect.Struct:
		for _, member := range reflect.VisibleFields(f.goType) {
			name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
			if child, ok := s.Properties[name]; ok && !promotedFromNamed(f.goType, member) {
				path := strings.TrimPrefix(f.path+"."+name, ".")
				field{path, &child, member.Type, f.foreign || !f.ours(), slices.Contains(s.Required, name)}.walk(visit)
				s.Properties[name] = child
			}
		}
	}
}

// promotedFromNamed is true of a member of an embedded struct that JSON does not inline, such as ObjectMeta.
func promotedFromNamed(parent reflect.Type, member reflect.StructField) bool {
	name, _, _ := strings.Cut(parent.Field(member.Index[0]).Tag.Get("json"), ",")
	return len(member.Index) > 1 && name != ""
}

func (f field) ours() bool {
	return f.goType.PkgPath() == reflect.TypeFor[v1.Placement]().PkgPath()
}

// dropForeignDescriptions keeps a CRD small enough for the annotation in which `kubectl apply` stores it.
func dropForeignDescriptions(f field) {
	if f.foreign || strings.HasSuffix(f.path, "[]") && !f.ours() {
		f.schema.Description = ""
	}
}
