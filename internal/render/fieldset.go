package render

import (
	"bytes"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// fieldSet is a set of fields in the form of managedFields. It is walked beside an object, because the library's own
// operations on objects need their schema. A nil set has no field, and an empty one stands for a whole value.
type fieldSet = map[string]any

// parseFields returns nil for a set that does not parse.
func parseFields(fieldsV1 []byte) (set fieldSet) {
	if utiljson.Unmarshal(fieldsV1, &set) != nil {
		return nil
	}
	return set
}

// addAll adds the fields of another set, and returns the result.
func addAll(set, other fieldSet) fieldSet {
	if set == nil && other != nil {
		set = fieldSet{}
	}
	for element := range other {
		set[element] = addAll(jsontree.Map(set, element), jsontree.Map(other, element))
	}
	return set
}

// itemIn finds a list's item in the list's set. It returns the item's element there, and the fields that are its key.
func itemIn(set fieldSet, item any) (element string, key map[string]any) {
	for element, key := range itemKeys(set) {
		if hasKey(item, key, false) {
			return element, jsontree.Map(key)
		}
	}
	return "", nil
}

func fieldName(element string) (name string, isField bool) { return strings.CutPrefix(element, "f:") }

// IsShoalsApply is true of the entry that holds the fields which Shoal has applied.
func IsShoalsApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == v1.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil
}

func pathsOf(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	paths := &fieldpath.Set{}
	if err := paths.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
		return nil, fmt.Errorf("reading the fields of manager %s: %w", entry.Manager, err)
	}
	return paths, nil
}

// withPaths appends the entry with other fields, unless there are none.
func withPaths(entries []metav1.ManagedFieldsEntry, entry metav1.ManagedFieldsEntry, paths *fieldpath.Set) ([]metav1.ManagedFieldsEntry, error) {
	raw, err := paths.ToJSON()
	if err != nil || paths.Empty() {
		return entries, err
	}
	entry.FieldsV1 = metav1.NewFieldsV1(string(raw))
	return append(entries, entry), nil
}
