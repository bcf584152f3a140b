package cluster

import (
	"time"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/protocol"
)

// Listener receives the events of the fleet. Its functions may be nil, and must not block.
type Listener struct {
	// MemberChanged is called when a member comes or goes, or its View changes in a way that may change a plan.
	MemberChanged func(name string)
	// ObjectChanged is called for an event on a native object.
	ObjectChanged func(member string, key capacity.WorkloadKey, object *protocol.Object)
	PodsChanged   func(member string, key capacity.WorkloadKey)
	RoomGrew      func(member string)
	// Probed is called with the time that a probe took to be answered.
	Probed func(member string, took time.Duration)
	// Wrote is called with the HTTP status of each request to change something, or 0 if it got no answer.
	Wrote func(member string, status int)
}

type listeners []Listener

func (ls listeners) memberChanged(name string) {
	for _, l := range ls {
		if l.MemberChanged != nil {
			l.MemberChanged(name)
		}
	}
}

func (ls listeners) objectChanged(member string, key capacity.WorkloadKey, object *protocol.Object) {
	for _, l := range ls {
		if l.ObjectChanged != nil {
			l.ObjectChanged(member, key, object)
		}
	}
}

func (ls listeners) podsChanged(member string, key capacity.WorkloadKey) {
	for _, l := range ls {
		if l.PodsChanged != nil {
			l.PodsChanged(member, key)
		}
	}
}

func (ls listeners) roomGrew(member string) {
	for _, l := range ls {
		if l.RoomGrew != nil {
			l.RoomGrew(member)
		}
	}
}

func (ls listeners) probed(member string, took time.Duration) {
	for _, l := range ls {
		if l.Probed != nil {
			l.Probed(member, took)
		}
	}
}

func (ls listeners) wrote(member string, status int) {
	for _, l := range ls {
		if l.Wrote != nil {
			l.Wrote(member, status)
		}
	}
}
