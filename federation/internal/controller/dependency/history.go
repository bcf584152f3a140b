package dependency

import (
	"time"

	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/util"
)

// longestDriftPause is the longest pause before drift is undone, and how long after that it counts toward the next.
// It is shorter than for a workload's copy, because pods cannot start while a dependency is missing.
const longestDriftPause = time.Minute

// history keeps an object from being written over and over.
type history struct {
	// written is the object as the last write left it.
	written  objectState
	rejected rejectedWrite
	drift    drift
}

// rejectedWrite is a write that the member found invalid. It is not tried again until either side changes.
type rejectedWrite struct {
	found objectState
	marks marks
	note  string
}

// drift counts the changes in a row that something in the member has made to the object.
type drift struct {
	count  int32
	undoAt time.Time
	// pending is true until the last change has been undone.
	pending bool
}

// seenAt counts a change, unless it has been counted already.
func (d drift) seenAt(now time.Time) drift {
	if d.pending {
		return d
	}
	if now.After(d.undoAt.Add(longestDriftPause)) {
		d.count = 0
	}
	return drift{count: d.count + 1, undoAt: now.Add(util.DriftPause(d.count, longestDriftPause)), pending: true}
}

// upToDate also accepts an object that is as the last write left it. The member may have dropped a field, and would
// do so again.
func (h history) upToDate(found objectState, manifest render.Manifest) bool {
	return found.managed && found.marks == stateOf(manifest.Object()).marks &&
		(found == h.written || render.Covers([]byte(found.fields.Value()), manifest))
}
