// Package render turns a workload and its dependencies into what is written in a member. It is pure, and changes none
// of its arguments.
package render

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// setFields returns a struct as JSON values, with only the fields that are set. Go's own encoding adds empty fields,
// which an apply would own, and which come and go with library versions. A pointer to an empty value is set: an empty
// namespaceSelector selects everything, and an absent one does not.
func setFields(object any) map[string]any {
	values := map[string]any{}
	addFields(values, reflect.Indirect(reflect.ValueOf(object)))
	return values
}

func addFields(values map[string]any, object reflect.Value) {
	for i := range object.NumField() {
		field := object.Field(i)
		if field.IsZero() {
			continue
		}
		name, _, _ := strings.Cut(object.Type().Field(i).Tag.Get("json"), ",")
		if name == "-" {
			continue
		}
		if name == "" {
			addFields(values, field)
		} else if value := jsonValue(field); field.Kind() == reflect.Pointer || !isUnset(field, value) {
			values[name] = value
		}
	}
}

func isUnset(field reflect.Value, value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		// An absent quantity comes back from Go's encoding as "0".
		return value == nil || value == "0" && field.Type() == reflect.TypeFor[resource.Quantity]()
	}
}

func jsonValue(v reflect.Value) any {
	v = reflect.Indirect(v)
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return v.String()
	case kind == reflect.Bool:
		return v.Bool()
	case v.CanInt():
		return v.Int()
	case kind == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = jsonValue(v.Index(i))
		}
		return items
	case kind == reflect.Map:
		values := make(map[string]any, v.Len())
		for key, value := range v.Seq2() {
			values[key.String()] = jsonValue(value)
		}
		return values
	case kind == reflect.Struct && !v.Type().Implements(reflect.TypeFor[json.Marshaler]()):
		values := map[string]any{}
		addFields(values, v)
		return values
	default:
		return encodedValue(v.Interface())
	}
}

// encodedValue is for types with an encoding of their own. It cannot fail for a value that was itself decoded.
func encodedValue(in any) (out any) {
	data, err := json.Marshal(in)
	if err != nil || utiljson.Unmarshal(data, &out) != nil {
		return nil
	}
	return out
}

// Digest hashes JSON values. The encoder sorts keys, so equal values have equal digests.
func Digest(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // JSON values always encode, and a hash takes every write.
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
