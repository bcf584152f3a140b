package protocol

import (
	"slices"
	"strings"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// Snapshot is the input of one plan, with the objects on which the plan's writes are conditional.
type Snapshot struct {
	scheduler.Input
	// Objects has an entry for each of Input.Members, at the same index.
	Objects []MemberObjects
}

// MemberObjects are a workload's objects in one member. Each is nil where there is none.
type MemberObjects struct {
	// Named is whatever has the workload's name. Copy is the same object, unless it conflicts with the workload.
	Named, Copy  *Object
	Placeholders *Object
}

// Index finds a member by its name.
func (s *Snapshot) Index(member string) (index int, found bool) {
	return slices.BinarySearchFunc(s.Members, member, func(m scheduler.Member, name string) int { return strings.Compare(m.Cluster.Name, name) })
}

// ObserveObjects fills in a member's Copy, Conflict, Pods and Placeholders. named and placeholders are the objects that
// have the name of the workload and of its placeholders. candidate says whether the workload may use the member. pods
// sums up the pods of the copy, or of the placeholders.
func ObserveObjects(m *scheduler.Member, w v1.Workload, candidate bool, named, placeholders *Object,
	pods func(ofPlaceholders bool) scheduler.Pods,
) MemberObjects {
	objects := MemberObjects{Named: named}
	if placeholders != nil && placeholders.Managed && placeholders.Placeholders {
		objects.Placeholders, m.Placeholders.Replicas = placeholders, placeholders.Replicas
	}
	// The pods of placeholders that have just been deleted count too, because they still use quota.
	if objects.Placeholders != nil || placeholders == nil && named != nil {
		p := pods(true)
		m.Placeholders.Pods = p.Bound + p.Terminating + int32(len(p.Unschedulable))
	}

	if named != nil {
		if m.Copy, m.Conflict = named.asCopyOf(w, candidate); m.Copy != nil {
			objects.Copy, m.Pods = named, pods(false)
		}
	} else if kinds.Of(w).HasOrdinals {
		m.Pods = pods(false) // A deleted set's pods hold their ordinals until they have stopped.
	}
	return objects
}
