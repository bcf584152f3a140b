package dependency

import (
	"slices"
	"time"

	"shoal.dev/shoal/internal/render"
)

const (
	// No more than mostRepairs are made to one object within repairWindow, lest Shoal race a controller in the member.
	mostRepairs  = 5
	repairWindow = time.Minute
)

// history is what keeps an item from being written over and over.
type history struct {
	// written is the object as the last write left it, which is as good as it gets even if the member dropped a field.
	written state
	// refusal is the member's lasting answer to writing the marks refused on the object refusedOn.
	refusal   string
	refused   marks
	refusedOn state
	repairs   []time.Time
}

// mayRepair counts a write of what has been written before.
func (h *history) mayRepair(now time.Time) bool {
	h.repairs = slices.DeleteFunc(h.repairs, func(t time.Time) bool { return now.Sub(t) >= repairWindow })
	if len(h.repairs) >= mostRepairs {
		return false
	}
	h.repairs = append(h.repairs, now)
	return true
}

func (h *history) satisfied(found state, manifest render.Manifest) bool {
	return found.managed && found.marks == stateOf(manifest.Object()).marks &&
		(found == h.written || render.Covers([]byte(found.fields.Value()), manifest))
}
