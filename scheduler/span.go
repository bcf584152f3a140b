package scheduler

import (
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// span is the ordinals from start up to, but without, end.
type span struct{ start, end int }

func spanOf(r *v1.OrdinalRange) span {
	if r == nil {
		return span{}
	}
	return span{int(r.Start), int(r.Start) + int(r.Count)}
}

func (a span) size() int { return max(0, a.end-a.start) }

func (a span) empty() bool { return a.size() == 0 }

func (a span) intersect(b span) span {
	if both := (span{max(a.start, b.start), min(a.end, b.end)}); !both.empty() {
		return both
	}
	return span{}
}

// hull is the smallest span that holds both.
func (a span) hull(b span) span {
	switch {
	case a.empty():
		return b
	case b.empty():
		return a
	}
	return span{min(a.start, b.start), max(a.end, b.end)}
}

// without takes away a span that lies at one end.
func (a span) without(b span) span {
	if b.start <= a.start {
		return a.intersect(span{b.end, a.end})
	}
	return a.intersect(span{a.start, b.start})
}

func (a span) has(ordinal int) bool { return a.start <= ordinal && ordinal < a.end }

func (a span) holds(b span) bool { return b.empty() || a.start <= b.start && b.end <= a.end }

func (a span) adjoins(b span) bool { return a.end == b.start || b.end == a.start }

// touches is true for spans that adjoin or overlap.
func (a span) touches(b span) bool { return a.start <= b.end && b.start <= a.end }

func (a span) toRange() *v1.OrdinalRange {
	if a.empty() {
		return nil
	}
	return &v1.OrdinalRange{Start: int32(a.start), Count: int32(a.size())}
}

func (a span) String() string { return util.FormatOrdinals(a.start, a.end-a.start) }
