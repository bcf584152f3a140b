package manifest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var (
	quantityType = reflect.TypeFor[resource.Quantity]()
	// forms describes the types that parse their own values.
	forms = map[reflect.Type]string{
		quantityType:                          "a quantity, such as 500m, 2 or 1Gi",
		reflect.TypeFor[metav1.Duration]():    "a duration, such as 30s, 5m or 24h",
		reflect.TypeFor[metav1.Time]():        "a time, such as 2026-01-31T12:00:00Z",
		reflect.TypeFor[metav1.MicroTime]():   "a time, such as 2026-01-31T12:00:00.000000Z",
		reflect.TypeFor[intstr.IntOrString](): "a whole number or a string",
	}
	// hugeQuantity matches quantities that take minutes to parse.
	hugeQuantity = regexp.MustCompile(`[eE][-+]?0*[1-9]\d{2}|.{100}`)
	// fieldsByType caches fieldsOf.
	fieldsByType sync.Map
)

// checker compares values with a Go type, in order to name the field at fault. A strict JSON decoder does not name the
// field of a bad quantity or duration, stops at the first bad value, and would spend minutes on a hugeQuantity.
type checker struct {
	prune            bool
	unknown, invalid []Problem
}

func (c *checker) check(path string, value any, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if value == nil {
		return
	}
	var cause string
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		cause = checkParsed(value, t)
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		cause = c.checkObject(path, value, t)
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		items, ok := value.([]any)
		if !ok {
			cause = mismatch("a list", value)
		}
		for i, item := range items {
			c.check(fmt.Sprintf("%s[%d]", path, i), item, t.Elem())
		}
	default:
		cause = checkScalar(value, t)
	}
	if cause != "" {
		c.invalid = append(c.invalid, Problem{path, cause})
	}
}

func (c *checker) checkObject(path string, value any, t reflect.Type) string {
	object, ok := value.(map[string]any)
	if !ok {
		return mismatch("an object", value)
	}
	for _, key := range sortedKeys(object) {
		if t.Kind() == reflect.Map {
			c.check(join(path, key), object[key], t.Elem())
			continue
		}
		fields := fieldsOf(t)
		if field, known := fields[key]; known {
			c.check(join(path, key), object[key], field)
			continue
		}
		cause := "unknown field"
		if meant := Closest(key, sortedKeys(fields)); meant != "" {
			cause += fmt.Sprintf(" (did you mean %q?)", meant)
		}
		c.unknown = append(c.unknown, Problem{join(path, key), cause})
		if c.prune {
			delete(object, key)
		}
	}
	return ""
}

func checkParsed(value any, t reflect.Type) string {
	data, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	if t == quantityType && hugeQuantity.Match(data) {
		return "the quantity is out of range"
	}
	err = json.Unmarshal(data, reflect.New(t).Interface())
	switch text, _ := value.(string); {
	case err == nil:
		return ""
	case placeholder.MatchString(text):
		return errTemplate.Error()
	case forms[t] != "":
		return fmt.Sprintf("%.60s is not %s", data, forms[t])
	default:
		return err.Error()
	}
}

func checkScalar(value any, t reflect.Type) string {
	text, isText := value.(string)
	whole, isWhole := value.(int64)
	_, isFraction := value.(float64)
	_, isBool := value.(bool)
	switch zero := reflect.Zero(t); {
	case (t.Kind() == reflect.String || t.Kind() == reflect.Slice) && !isText:
		return mismatch("a string", value)
	case t.Kind() == reflect.Slice:
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			return "must be base64"
		}
	case t.Kind() == reflect.Bool && !isBool:
		return mismatch("true or false", value)
	case zero.CanInt() && !isWhole:
		return mismatch("a whole number", value)
	case zero.CanInt() && zero.OverflowInt(whole):
		return fmt.Sprintf("%d is out of range", whole)
	case zero.CanFloat() && !isWhole && !isFraction:
		return mismatch("a number", value)
	}
	return ""
}

// fieldsOf returns the types of a struct's fields by their JSON names.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	cached, _ := fieldsByType.Load(t)
	if fields, ok := cached.(map[string]reflect.Type); ok {
		return fields
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			maps.Copy(fields, fieldsOf(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

func sortedKeys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}
