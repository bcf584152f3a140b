package workload

import (
	"cmp"
	"slices"
	"sync"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/scheduler"
)

// sighting is what one plan saw of one member.
type sighting struct {
	cluster.View
	ledger *capacity.Cache
	// object is whatever has the workload's name there. Copy is the same, unless it is in the way.
	object, copy, placeholders *protocol.Object
	// query has no shape where the member's room was not asked for.
	query capacity.Query
}

// survey is the input of one plan, with a sighting beside each of its members.
type survey struct {
	scheduler.Input
	sightings []sighting
}

// spareSurveys saves most of a pass's garbage in a large fleet, for a survey has two entries for every member.
var spareSurveys = sync.Pool{New: func() any { return &survey{} }}

func emptySurvey(members int) *survey {
	v := spareSurveys.Get().(*survey)
	v.Members, v.sightings = slices.Grow(v.Members, members), slices.Grow(v.sightings, members)
	return v
}

// recycle gives the survey to a later pass. Nothing may point into it any more.
func (v *survey) recycle() {
	clear(v.Members)
	clear(v.sightings)
	*v = survey{Input: scheduler.Input{Members: v.Members[:0]}, sightings: v.sightings[:0]}
	spareSurveys.Put(v)
}

// find returns nil for a member that the plan did not have.
func (v *survey) find(name string) (*sighting, *scheduler.Member) {
	i, found := slices.BinarySearchFunc(v.Members, name, func(m scheduler.Member, name string) int { return cmp.Compare(m.Cluster.Name, name) })
	if !found {
		return nil, nil
	}
	return &v.sightings[i], &v.Members[i]
}
