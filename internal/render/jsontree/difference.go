package jsontree

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Difference is one place in which two trees differ. A nil value is an absent one.
type Difference struct {
	// Path is for people, and Pointer for a JSON patch.
	Path, Pointer string
	From, To      any
}

// Differences lists the steps that, taken in order, turn one tree into the other.
func Differences(from, to map[string]any) []Difference { return Difference{From: from, To: to}.split() }

func (d Difference) split() []Difference {
	if reflect.DeepEqual(d.From, d.To) {
		return nil
	}
	switch from := d.From.(type) {
	case map[string]any:
		if to, ok := d.To.(map[string]any); ok {
			return d.splitMap(from, to)
		}
	case []any:
		if to, ok := d.To.([]any); ok {
			return d.splitList(from, to)
		}
	}
	return []Difference{d}
}

func (d Difference) splitMap(from, to map[string]any) (all []Difference) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		field := Difference{strings.TrimPrefix(d.Path+"."+key, "."), d.Pointer + "/" + Escape(key), from[key], to[key]}
		all = append(all, field.split()...)
	}
	return all
}

// splitList ignores an equal tail, so that an inserted or removed item is one difference.
func (d Difference) splitList(from, to []any) (all []Difference) {
	item := func(i int, from, to any) Difference {
		return Difference{fmt.Sprintf("%s[%d]", d.Path, i), fmt.Sprintf("%s/%d", d.Pointer, i), from, to}
	}
	atEnd := true
	for len(from) > 0 && len(to) > 0 && reflect.DeepEqual(from[len(from)-1], to[len(to)-1]) {
		from, to = from[:len(from)-1], to[:len(to)-1]
		atEnd = false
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
			added.Pointer = d.Pointer + "/-"
		}
		all = append(all, added)
	}
	return all
}

// Under reports whether the difference lies at or below a path.
func (d Difference) Under(path string) bool {
	return d.Path == path || strings.HasPrefix(d.Path, path+".") || strings.HasPrefix(d.Path, path+"[")
}

// Paths says where the differences lie, without their values, which may be secret.
func Paths(differences []Difference) []string {
	paths := make([]string, len(differences))
	for i, d := range differences {
		paths[i] = d.Path
	}
	return paths
}
