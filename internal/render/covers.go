package render

import (
	"reflect"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Covers is true when a managedFields set still holds every field of the manifest. Whoever changes or removes a field
// takes it out of Shoal's set, so this finds drift without a schema, and ignores defaults and what others add.
func Covers(fieldsV1 []byte, m Manifest) bool {
	owned := parseFields(fieldsV1)
	if owned == nil {
		return false
	}
	for name, value := range m {
		switch name {
		case "apiVersion", "kind", "status":
			continue
		case "metadata":
			metadata, _ := value.(map[string]any)
			value = map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]}
		}
		if !coversChild(owned, "f:"+name, value) {
			return false
		}
	}
	return true
}

func coversChild(parent map[string]any, element string, value any) bool {
	owned, ok := parent[element].(map[string]any)
	if !ok {
		return isEmpty(value)
	}
	if len(owned) == 0 {
		// A scalar, or a list or a map that is owned as a whole.
		return true
	}
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			if !coversChild(owned, "f:"+name, child) {
				return false
			}
		}
	case []any:
		return coversItems(owned, value)
	}
	return true
}

// coversItems pairs each item with an element of its own. Items that give their whole key go first, so that port 53
// without a protocol is not mistaken for 53/UDP.
func coversItems(owned map[string]any, items []any) bool {
	keys := itemKeys(owned)
	items = slices.Clone(items)
	for _, defaulted := range []bool{false, true} {
		items = slices.DeleteFunc(items, func(item any) bool {
			for element, key := range keys {
				if hasKey(item, key, defaulted) && coversChild(owned, element, item) {
					delete(keys, element)
					return true
				}
			}
			return false
		})
	}
	return len(items) == 0
}

// itemKeys decodes the elements that name an item by its key fields (k:) or by its value (v:).
func itemKeys(owned map[string]any) map[string]any {
	keys := make(map[string]any, len(owned))
	for element := range owned {
		var key any
		form, text, _ := strings.Cut(element, ":")
		if (form == "k" || form == "v") && utiljson.Unmarshal([]byte(text), &key) == nil {
			keys[element] = key
		}
	}
	return keys
}

func hasKey(item, key any, defaulted bool) bool {
	fields, keyed := key.(map[string]any)
	values, isObject := item.(map[string]any)
	if !keyed || !isObject {
		return reflect.DeepEqual(item, key)
	}
	for name, want := range fields {
		got, given := values[name]
		if given && !reflect.DeepEqual(got, want) || !given && !defaulted {
			return false
		}
	}
	return true
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			if !isEmpty(child) {
				return false
			}
		}
		return true
	case []any:
		return len(value) == 0
	default:
		return value == nil
	}
}
