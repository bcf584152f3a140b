// Package fair lets namespaces take turns, so that the work of one tenant delays no other.
package fair

import (
	"cmp"
	"slices"
)

// Order decides which waiting item a worker takes next. A higher priority goes first, and at equal priority the
// namespaces take turns. A namespace starts an item only while it has fewer running than there are idle workers. So
// items that hang occupy at most half of the workers that their namespace found idle.
//
// It is not safe for concurrent use.
type Order[T any] struct {
	Workers     int
	NamespaceOf func(T) string
	// PriorityOf is asked when an item is pushed. If it is nil, all items have the same priority.
	PriorityOf func(T) int32

	namespaces map[string]*namespace[T]
	// turns holds the namespaces that have waiting items, in the order in which they are served.
	turns            []*namespace[T]
	waiting, running int
}

type namespace[T any] struct {
	// waiting is in the order in which the items start.
	waiting []entry[T]
	running int
}

type entry[T any] struct {
	item     T
	priority int32
}

func (n *namespace[T]) priority() int32 { return n.waiting[0].priority }

// Len counts the waiting items.
func (o *Order[T]) Len() int { return o.waiting }

// Idle is true when no item waits or runs.
func (o *Order[T]) Idle() bool { return o.waiting+o.running == 0 }

// Push adds a waiting item.
func (o *Order[T]) Push(item T) {
	e, name := entry[T]{item: item}, o.NamespaceOf(item)
	if o.PriorityOf != nil {
		e.priority = o.PriorityOf(item)
	}
	if o.namespaces == nil {
		o.namespaces = map[string]*namespace[T]{}
	}
	n := o.namespaces[name]
	if n == nil {
		n = &namespace[T]{}
		o.namespaces[name] = n
	}
	o.waiting++
	keepsTurn := len(n.waiting) > 0 && e.priority <= n.priority()
	if !keepsTurn && len(n.waiting) > 0 {
		o.turns = slices.DeleteFunc(o.turns, func(other *namespace[T]) bool { return other == n })
	}
	n.waiting = insert(n.waiting, e, func(e entry[T]) int32 { return e.priority })
	if !keepsTurn {
		o.turns = insert(o.turns, n, (*namespace[T]).priority)
	}
}

// insert puts an element behind all that have at least its priority.
func insert[E any](sorted []E, element E, priorityOf func(E) int32) []E {
	i, _ := slices.BinarySearchFunc(sorted, priorityOf(element), func(other E, priority int32) int {
		return cmp.Or(cmp.Compare(priority, priorityOf(other)), -1)
	})
	return slices.Insert(sorted, i, element)
}

// Ready is true when an item may start.
func (o *Order[T]) Ready() bool { return o.next() >= 0 }

func (o *Order[T]) next() int {
	if o.running >= o.Workers {
		return -1
	}
	return slices.IndexFunc(o.turns, func(n *namespace[T]) bool { return n.running < o.Workers-o.running })
}

// Pop returns the next item, which counts as running until Done. Ready must be true.
func (o *Order[T]) Pop() T {
	i := o.next()
	n := o.turns[i]
	item := n.waiting[0].item
	n.waiting[0], n.waiting = entry[T]{}, n.waiting[1:]
	n.running, o.running, o.waiting = n.running+1, o.running+1, o.waiting-1
	if o.turns = slices.Delete(o.turns, i, i+1); len(n.waiting) > 0 {
		o.turns = insert(o.turns, n, (*namespace[T]).priority)
	}
	return item
}

// Done ends an item that Pop has returned.
func (o *Order[T]) Done(item T) {
	name := o.NamespaceOf(item)
	n := o.namespaces[name]
	n.running, o.running = n.running-1, o.running-1
	if n.running+len(n.waiting) == 0 {
		delete(o.namespaces, name)
	}
}
