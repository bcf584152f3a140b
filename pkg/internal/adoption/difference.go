package adoption

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const longestValue = 70

// fields is an object as JSON values.
type fields = map[string]any

// difference is one place in which two documents differ. A nil value is an absent one.
type difference struct {
	// path is for people, and pointer for a JSON patch.
	path, pointer string
	from, to      any
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// differences lists the steps that, taken in order, turn one document into the other.
func differences(from, to fields) []difference { return difference{from: from, to: to}.split() }

func (d difference) split() (all []difference) {
	if reflect.DeepEqual(d.from, d.to) {
		return nil
	}
	switch from := d.from.(type) {
	case fields:
		if to, ok := d.to.(fields); ok {
			keys := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				path := strings.TrimPrefix(d.path+"."+key, ".")
				all = append(all, difference{path, d.pointer + "/" + pointerEscapes.Replace(key), from[key], to[key]}.split()...)
			}
			return all
		}
	case []any:
		if to, ok := d.to.([]any); ok {
			return d.splitList(from, to)
		}
	}
	return []difference{d}
}

// splitList sets an equal tail aside, so that an item put in or taken out is one difference.
func (d difference) splitList(from, to []any) (all []difference) {
	item := func(i int, from, to any) difference {
		return difference{fmt.Sprintf("%s[%d]", d.path, i), fmt.Sprintf("%s/%d", d.pointer, i), from, to}
	}
	atEnd := true
	for len(from) > 0 && len(to) > 0 && reflect.DeepEqual(from[len(from)-1], to[len(to)-1]) {
		from, to, atEnd = from[:len(from)-1], to[:len(to)-1], false
	}
	paired := min(len(from), len(to))
	for i := range paired {
		all = append(all, item(i, from[i], to[i]).split()...)
	}
	for i := len(from) - 1; i >= paired; i-- {
		all = append(all, item(i, from[i], nil))
	}
	for i := paired; i < len(to); i++ {
		added := item(i, nil, to[i])
		if atEnd {
			added.pointer = d.pointer + "/-"
		}
		all = append(all, added)
	}
	return all
}

func (d difference) under(path string) bool {
	return d.path == path || strings.HasPrefix(d.path, path+".") || strings.HasPrefix(d.path, path+"[")
}

// String shows the values, so it is not for a Secret.
func (d difference) String() string {
	return fmt.Sprintf("%s: %s -> %s", d.path, brief(d.from), brief(d.to))
}

func brief(value any) string {
	if value == nil {
		return "(none)"
	}
	text := []rune(string(encode(value)))
	if len(text) > longestValue {
		// The end tells images and paths apart.
		return string(text[:longestValue/2]) + "…" + string(text[len(text)-longestValue/2:])
	}
	return string(text)
}

func (d difference) operation() v1.PatchOperation {
	if d.to == nil {
		return v1.PatchOperation{Op: "remove", Path: d.pointer}
	}
	operation := v1.PatchOperation{Op: "replace", Path: d.pointer, Value: &apiextensionsv1.JSON{Raw: encode(d.to)}}
	if d.from == nil {
		operation.Op = "add"
	}
	return operation
}

func paths(all []difference) []string {
	names := make([]string, len(all))
	for i, d := range all {
		names[i] = d.path
	}
	return names
}

func encode(value any) []byte {
	data, _ := json.Marshal(value) // JSON values always encode.
	return data
}

// at returns the map at a path, or nil.
func at(value any, path ...string) fields {
	current, _ := value.(fields)
	for _, key := range path {
		current, _ = current[key].(fields)
	}
	return current
}

// walk visits each map below value, children first, with the key under which it, or the list that holds it, lies.
func walk(value any, key string, visit func(key string, object fields)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(item, key, visit)
		}
	case fields:
		for name, child := range value {
			walk(child, name, visit)
		}
		visit(key, value)
	}
}
