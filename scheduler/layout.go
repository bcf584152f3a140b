package scheduler

import (
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// layout is how a workload's replicas lie in the members.
type layout interface {
	// pinsOrdinals is true where a replica stays in its member until a Migration or a fence moves it.
	pinsOrdinals() bool
	// divide gives each member its share, and assignOrdinals then gives it the ordinals for that share.
	divide(*allocation)
	assignOrdinals(*allocation)
	// setTargets gives each member the count, and the ordinals, that are safe now.
	setTargets(*pacing)
}

func layoutOf(strategy kinds.Strategy, placement *v1.Placement) layout {
	switch {
	case strategy.Ordinals == nil:
		return interchangeable{}
	case kinds.HasBlocks(placement):
		return blocks{}
	}
	return ranges{}
}

// interchangeable replicas have no identity, so any member can run any of them.
type interchangeable struct{}

func (interchangeable) pinsOrdinals() bool         { return false }
func (interchangeable) divide(p *allocation)       { p.divideReplicas() }
func (interchangeable) assignOrdinals(*allocation) {}

func (interchangeable) setTargets(p *pacing) {
	p.shrink()
	p.grow()
	p.runTrial()
}

// ranges gives each member an adjoining part of a StatefulSet's one range of ordinals.
type ranges struct{}

func (ranges) pinsOrdinals() bool         { return true }
func (ranges) divide(p *allocation)       { p.divideRanges() }
func (ranges) assignOrdinals(*allocation) {} // Its shares follow from its ordinals.
func (ranges) setTargets(p *pacing)       { p.moveRanges() }
