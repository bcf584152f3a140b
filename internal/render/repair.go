package render

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"shoal.dev/shoal/internal/render/jsontree"
)

// An apply puts Shoal's fields back, but leaves what an edit has put in their place: a port with the same name and
// another number, or a valueFrom beside a value. The two together can be invalid. An apply does remove the fields that
// only Shoal owns, so such an edit is repaired by making Shoal the owner of its fields first.

// Takeovers returns managed fields to try, in order, if a member finds the manifest invalid for its live object. With the
// first, Shoal owns what has replaced its own fields. With the last, it owns all that others have added outside metadata.
func Takeovers(live *unstructured.Unstructured, m Manifest) (takeovers [][]metav1.ManagedFieldsEntry, err error) {
	entries := live.GetManagedFields()
	var ours, theirs fieldSet
	for _, entry := range entries {
		if IsShoalsApply(entry) {
			ours = parseFields(entry.FieldsV1.GetRawBytes())
		} else if entry.FieldsV1 != nil && entry.Subresource == "" {
			theirs = addAll(theirs, parseFields(entry.FieldsV1.GetRawBytes()))
		}
	}
	delete(theirs, "f:status")
	previous := &fieldpath.Set{}
	for _, all := range []bool{false, true} {
		raw, _ := json.Marshal(takeover{all}.fields(map[string]any(m), live.Object, ours, theirs)) // JSON values always encode.
		if string(raw) == "null" || ours == nil {
			continue
		}
		taken, err := pathsOf(metav1.ManagedFieldsEntry{FieldsV1: metav1.NewFieldsV1(string(raw))})
		if err != nil {
			return nil, err
		}
		if !taken.Equals(previous) {
			next, err := giveToShoal(entries, taken)
			if err != nil {
				return nil, err
			}
			takeovers, previous = append(takeovers, next), taken
		}
	}
	return takeovers, nil
}

func giveToShoal(entries []metav1.ManagedFieldsEntry, taken *fieldpath.Set) (next []metav1.ManagedFieldsEntry, err error) {
	for _, entry := range entries {
		paths, err := pathsOf(entry)
		if err != nil {
			return nil, err
		}
		if paths = paths.Difference(taken); IsShoalsApply(entry) {
			paths = paths.Union(taken)
		}
		if next, err = withPaths(next, entry, paths); err != nil {
			return nil, err
		}
	}
	return next, nil
}

// takeover finds the fields of other managers that the manifest does not have.
type takeover struct {
	// all also takes the fields that have replaced none of Shoal's.
	all bool
}

// fields returns nil if there is nothing to take.
func (t takeover) fields(wanted, live any, ours, theirs fieldSet) (taken fieldSet) {
	take := func(element string, fields fieldSet) {
		if fields != nil {
			taken = addAll(taken, fieldSet{element: fields})
		}
	}
	switch wanted := wanted.(type) {
	case map[string]any:
		replaced := t.all || lostField(wanted, ours)
		for element := range theirs {
			name, isField := fieldName(element)
			switch child, isWanted := wanted[name]; {
			case !isField, name == "metadata":
			case isWanted:
				take(element, t.fields(child, jsontree.Value(live, name), jsontree.Map(ours, element), jsontree.Map(theirs, element)))
			case replaced:
				take(element, jsontree.Map(theirs, element))
			}
		}
	case []any:
		for _, item := range jsontree.List(live) {
			element, key := itemIn(theirs, item)
			name := jsontree.String(item, "name")
			switch i := slices.IndexFunc(wanted, func(w any) bool { return hasKey(w, key, true) }); {
			case key == nil:
			case i >= 0:
				take(element, t.fields(wanted[i], item, jsontree.Map(ours, element), jsontree.Map(theirs, element)))
			case t.all, name != "" && slices.ContainsFunc(wanted, func(w any) bool { return jsontree.String(w, "name") == name }):
				take(element, jsontree.Map(theirs, element))
			}
		}
	}
	return taken
}

// lostField is true if someone has changed or removed one of the map's own fields. A changed count replaces nothing.
func lostField(wanted map[string]any, ours fieldSet) bool {
	for name, value := range wanted {
		if ours["f:"+name] == nil && value != nil && !slices.Contains([]string{"apiVersion", "kind", "replicas"}, name) {
			return true
		}
	}
	return false
}
