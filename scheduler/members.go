package scheduler

import (
	"slices"
	"sync"
)

// memberBuffers holds each phase's members. Allocating and collecting them would be most of a plan's cost.
type memberBuffers struct {
	observed  []observedMember
	eligible  []eligibleMember
	revised   []revisedMember
	measured  []measuredMember
	allocated []allocatedMember
	rolled    []rolledMember
	paced     []pacedMember
	reported  []reportedMember
}

var memberBuffersPool = sync.Pool{New: func() any { return &memberBuffers{} }}

// extend makes a phase's members from those of the previous phase, in the buffer.
func extend[Previous, Next any](buffer *[]Next, previous []*Previous, next func(*Previous) Next) []*Next {
	*buffer = slices.Grow((*buffer)[:0], len(previous))
	for _, m := range previous {
		*buffer = append(*buffer, next(m))
	}
	return pointersTo(*buffer)
}

func pointersTo[M any](members []M) []*M {
	pointers := make([]*M, len(members))
	for i := range members {
		pointers[i] = &members[i]
	}
	return pointers
}

// find returns nil if no member has the name.
func find[M interface{ hasName(string) bool }](members []M, name string) (found M) {
	if i := slices.IndexFunc(members, func(m M) bool { return m.hasName(name) }); i >= 0 {
		return members[i]
	}
	return found
}

func sum[M any](members []M, of func(M) int) (total int) {
	for _, m := range members {
		total += of(m)
	}
	return total
}

func count[M any](members []M, matches func(M) bool) int {
	return sum(members, func(m M) int { return when(matches(m), 1) })
}

// when is a term of a sum: n if the condition holds, and otherwise 0.
func when(condition bool, n int) int {
	if condition {
		return n
	}
	return 0
}
