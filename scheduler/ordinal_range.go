package scheduler

import (
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// ordinalRange is the ordinals from start up to, but without, end.
type ordinalRange struct{ start, end int }

func rangeOf(r *v1.OrdinalRange) ordinalRange {
	if r == nil {
		return ordinalRange{}
	}
	return ordinalRange{int(r.Start), int(r.Start) + int(r.Count)}
}

func (a ordinalRange) size() int { return max(0, a.end-a.start) }

func (a ordinalRange) empty() bool { return a.size() == 0 }

func (a ordinalRange) intersect(b ordinalRange) ordinalRange {
	if both := (ordinalRange{max(a.start, b.start), min(a.end, b.end)}); !both.empty() {
		return both
	}
	return ordinalRange{}
}

// cover is the smallest range that holds both.
func (a ordinalRange) cover(b ordinalRange) ordinalRange {
	switch {
	case a.empty():
		return b
	case b.empty():
		return a
	}
	return ordinalRange{min(a.start, b.start), max(a.end, b.end)}
}

// without takes away a range that lies at one end.
func (a ordinalRange) without(b ordinalRange) ordinalRange {
	if b.start <= a.start {
		return a.intersect(ordinalRange{b.end, a.end})
	}
	return a.intersect(ordinalRange{a.start, b.start})
}

func (a ordinalRange) has(ordinal int) bool { return a.start <= ordinal && ordinal < a.end }

func (a ordinalRange) holds(b ordinalRange) bool {
	return b.empty() || a.start <= b.start && b.end <= a.end
}

func (a ordinalRange) adjoins(b ordinalRange) bool { return a.end == b.start || b.end == a.start }

// touches is true for ranges that adjoin or overlap.
func (a ordinalRange) touches(b ordinalRange) bool { return a.start <= b.end && b.start <= a.end }

func (a ordinalRange) toAPI() *v1.OrdinalRange {
	if a.empty() {
		return nil
	}
	return &v1.OrdinalRange{Start: int32(a.start), Count: int32(a.size())}
}

func (a ordinalRange) String() string { return util.FormatOrdinals(a.start, a.end-a.start) }
