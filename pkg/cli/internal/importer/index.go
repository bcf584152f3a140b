package importer

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// selectorIndex finds the selectors that match a set of labels without trying them all, which would take time
// quadratic in the size of the input. A selector matches only labels of the same scope.
type selectorIndex[T any] struct {
	buckets map[bucket][]indexed[T]
	count   int
}

// bucket holds selectors that need this label. Those that need no one label have an empty key.
type bucket struct {
	scope      objectID
	key, value string
}

type indexed[T any] struct {
	order    int
	selector labels.Selector
	item     T
}

// add takes a nil selector to match everything.
func (x *selectorIndex[T]) add(scope objectID, selector *metav1.LabelSelector, item T) error {
	if selector == nil {
		selector = &metav1.LabelSelector{}
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return err
	}
	best := bucket{scope: scope}
	for _, key := range sortedKeys(selector.MatchLabels) {
		if b := (bucket{scope, key, selector.MatchLabels[key]}); best.key == "" || len(x.buckets[b]) < len(x.buckets[best]) {
			best = b
		}
	}
	if x.buckets == nil {
		x.buckets = map[bucket][]indexed[T]{}
	}
	x.buckets[best] = append(x.buckets[best], indexed[T]{x.count, parsed, item})
	x.count++
	return nil
}

// find returns the items whose selectors match, in the order in which they were added.
func (x *selectorIndex[T]) find(set labels.Set, scopes ...objectID) []T {
	var candidates []indexed[T]
	for _, scope := range scopes {
		candidates = append(candidates, x.buckets[bucket{scope: scope}]...)
		for key, value := range set {
			candidates = append(candidates, x.buckets[bucket{scope, key, value}]...)
		}
	}
	slices.SortFunc(candidates, func(a, b indexed[T]) int { return a.order - b.order })
	var items []T
	for _, candidate := range candidates {
		if candidate.selector.Matches(set) {
			items = append(items, candidate.item)
		}
	}
	return items
}
