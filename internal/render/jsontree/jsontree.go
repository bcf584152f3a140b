// Package jsontree reads, compares and edits decoded JSON: the maps, lists and scalars of an unstructured object.
package jsontree

// Value returns what lies at a path of keys, or nil.
func Value(tree any, path ...string) any {
	for _, key := range path {
		fields, _ := tree.(map[string]any)
		tree = fields[key]
	}
	return tree
}

// Map returns the map at a path, or nil.
func Map(tree any, path ...string) map[string]any {
	fields, _ := Value(tree, path...).(map[string]any)
	return fields
}

// List returns the list at a path, or nil.
func List(tree any, path ...string) []any {
	items, _ := Value(tree, path...).([]any)
	return items
}

// String returns the string at a path, or "".
func String(tree any, path ...string) string {
	text, _ := Value(tree, path...).(string)
	return text
}

// EnsureMap returns the map at a path, and first makes it if there is none.
func EnsureMap(fields map[string]any, path ...string) map[string]any {
	for _, key := range path {
		if Map(fields, key) == nil {
			fields[key] = map[string]any{}
		}
		fields = Map(fields, key)
	}
	return fields
}

// Walk visits each map of a tree, children first, with the key under which it, or the list that holds it, lies.
func Walk(tree any, visit func(key string, fields map[string]any)) { walk(tree, "", visit) }

func walk(tree any, key string, visit func(key string, fields map[string]any)) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			walk(item, key, visit)
		}
	case map[string]any:
		for name, child := range tree {
			walk(child, name, visit)
		}
		visit(key, tree)
	}
}
