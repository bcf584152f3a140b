package jsontree

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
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
	// fieldsByType caches fieldsOf.
	fieldsByType sync.Map
)

// Problem is what is wrong with one field.
type Problem struct {
	// Path is the field's place, such as spec.containers[0].image.
	Path  string
	Cause string
	// Value is that of an invalid field. It may be a secret.
	Value any
	// Key is the name of an unknown field, and Known lists the names that are allowed in its place.
	Key   string
	Known []string
}

func (p Problem) Error() string { return p.Path + ": " + p.Cause }

// Checker compares values with a Go type, in order to name the field at fault. A strict JSON decoder does not name the
// field of a bad quantity or duration, stops at the first bad value, and would spend minutes on a huge quantity.
type Checker struct {
	// RemoveUnknown and RemoveInvalid take those fields out of the tree.
	RemoveUnknown, RemoveInvalid bool
	Unknown, Invalid             []Problem
}

// Check adds the problems of a value, which lies at path, and is to be decoded into what into points to.
func (c *Checker) Check(path string, value, into any) { c.check(path, value, reflect.TypeOf(into)) }

func (c *Checker) check(path string, value any, t reflect.Type) (keep bool) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if value == nil {
		return true
	}
	var cause string
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		cause = checkParsed(value, t)
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		cause = c.checkObject(path, value, t)
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		cause = c.checkList(path, value, t)
	default:
		cause = checkScalar(value, t)
	}
	if cause != "" {
		c.Invalid = append(c.Invalid, Problem{Path: path, Cause: cause, Value: value})
	}
	return cause == "" || !c.RemoveInvalid
}

func (c *Checker) checkList(path string, value any, t reflect.Type) string {
	items, ok := value.([]any)
	if !ok {
		return Mismatch("a list", value)
	}
	for i, item := range items {
		if !c.check(fmt.Sprintf("%s[%d]", path, i), item, t.Elem()) {
			items[i] = nil
		}
	}
	return ""
}

func (c *Checker) checkObject(path string, value any, t reflect.Type) string {
	object, ok := value.(map[string]any)
	if !ok {
		return Mismatch("an object", value)
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		keep := !c.RemoveUnknown
		if t.Kind() == reflect.Map {
			keep = c.check(Join(path, key), object[key], t.Elem())
		} else if field, known := fieldsOf(t)[key]; known {
			keep = c.check(Join(path, key), object[key], field)
		} else {
			c.Unknown = append(c.Unknown, Problem{Path: Join(path, key), Cause: "unknown field", Key: key, Known: slices.Sorted(maps.Keys(fieldsOf(t)))})
		}
		if !keep {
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
	if t == quantityType && HasHugeNumber(data) {
		return "the quantity is out of range"
	}
	switch err = json.Unmarshal(data, reflect.New(t).Interface()); {
	case err == nil:
		return ""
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
		return Mismatch("a string", value)
	case t.Kind() == reflect.Slice:
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			return "must be base64"
		}
	case t.Kind() == reflect.Bool && !isBool:
		return Mismatch("true or false", value)
	case zero.CanInt() && !isWhole:
		return Mismatch("a whole number", value)
	case zero.CanInt() && zero.OverflowInt(whole):
		return fmt.Sprintf("%d is out of range", whole)
	case zero.CanFloat() && !isWhole && !isFraction:
		return Mismatch("a number", value)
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

// Mismatch says that a value has the wrong type, without repeating what may be a secret.
func Mismatch(want string, value any) string {
	cause := fmt.Sprintf("must be %s, but is %s", want, Describe(value))
	switch value := value.(type) {
	case string:
		if json.Valid([]byte(value)) && want != "an object" && want != "a list" {
			return cause + "; remove the quotes"
		}
	case bool, int64, float64:
		if want == "a string" {
			return cause + "; put it in quotes"
		}
	}
	return cause
}

// Describe names the type of a value.
func Describe(value any) string {
	switch value.(type) {
	case nil:
		return "empty"
	case string:
		return "a string"
	case bool:
		return "a boolean (as are yes, no, on and off)"
	case int64:
		return "a number"
	case float64:
		return "a fraction or a very large number"
	case []any:
		return "a list"
	default:
		return "an object"
	}
}

// Join adds a field to a path such as spec.template. Either may be empty.
func Join(path, field string) string {
	if path == "" || field == "" {
		return path + field
	}
	return path + "." + field
}
