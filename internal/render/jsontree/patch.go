package jsontree

import (
	"slices"
	"strconv"
	"strings"
)

// The operations of a JSON patch that Apply knows.
const (
	Add     = "add"
	Remove  = "remove"
	Replace = "replace"
)

var (
	escaper   = strings.NewReplacer("~", "~0", "/", "~1")
	unescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// Escape writes a key as a step of a JSON pointer.
func Escape(key string) string { return escaper.Replace(key) }

// Unescape undoes Escape.
func Unescape(step string) string { return unescaper.Replace(step) }

// Split returns the keys and indexes of a JSON pointer.
func Split(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for i, step := range steps {
		steps[i] = Unescape(step)
	}
	return steps
}

// Lookup returns the value at a JSON pointer.
func Lookup(tree any, pointer string) (value any, found bool) {
	for _, step := range Split(pointer) {
		tree, found = child(tree, step)
		if !found {
			return nil, false
		}
	}
	return tree, true
}

func child(tree any, step string) (value any, found bool) {
	items, isList := tree.([]any)
	if !isList {
		value, found = Map(tree)[step]
		return value, found
	}
	i, err := strconv.Atoi(step)
	if err != nil || i < 0 || i >= len(items) {
		return nil, false
	}
	return items[i], true
}

// Apply applies one operation of a JSON patch in place, if it can. evanphx/json-patch would encode and parse the whole
// tree for each operation, which is too slow for an import that replays every earlier rule.
func Apply(tree any, op, pointer string, value any) (result any, applied bool) {
	return apply(tree, op, Split(pointer), value)
}

func apply(tree any, op string, steps []string, value any) (result any, applied bool) {
	if len(steps) == 0 {
		return tree, false
	}
	step := steps[0]
	old, exists := child(tree, step)
	if len(steps) > 1 {
		value, applied = apply(old, op, steps[1:], value)
		if !applied {
			return tree, false
		}
		op = Replace
	}
	if fields := Map(tree); fields != nil && (exists || op == Add) {
		if op == Remove {
			delete(fields, step)
		} else {
			fields[step] = value
		}
		return fields, true
	}
	items, isList := tree.([]any)
	i, _ := strconv.Atoi(step)
	switch {
	case isList && op == Add && (step == "-" || step == strconv.Itoa(len(items))):
		return append(items, value), true
	case !isList || !exists:
		return tree, false
	case op == Add:
		return slices.Insert(items, i, value), true
	case op == Remove:
		return slices.Delete(items, i, i+1), true
	default:
		items[i] = value
		return items, true
	}
}
