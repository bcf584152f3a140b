package jsontree

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func drawTree(t *rapid.T, depth int) any {
	size, shape := rapid.IntRange(0, 4).Draw(t, "size"), rapid.IntRange(0, 2).Draw(t, "shape")
	if depth == 0 || shape == 0 {
		return fmt.Sprint(size)
	}
	list, fields := []any{}, map[string]any{}
	for _, key := range []string{"a", "b/c", "d~1", "e.f"}[:size] {
		fields[key] = drawTree(t, depth-1)
		list = append(list, fields[key])
	}
	if shape == 1 {
		return list
	}
	return fields
}

func TestApplyingTheDifferencesGivesTheOtherTree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := map[string]any{"spec": drawTree(t, 3)}, map[string]any{"spec": drawTree(t, 3)}
		for _, d := range Differences(from, to) {
			op := Replace
			switch {
			case d.From == nil:
				op = Add
			case d.To == nil:
				op = Remove
			}
			if _, applied := Apply(from, op, d.Pointer, d.To); !applied {
				t.Fatalf("cannot %s %s", op, d.Pointer)
			}
		}
		if diff := cmp.Diff(to, from); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAnItemTakenOutIsOneDifference(t *testing.T) {
	from := map[string]any{"args": []any{"a", "b", "c"}, "image": "web:1"}
	to := map[string]any{"args": []any{"b", "c"}, "image": "web:2"}
	if diff := cmp.Diff([]string{"args[0]", "image"}, Paths(Differences(from, to))); diff != "" {
		t.Error(diff)
	}
}
