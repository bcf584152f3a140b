package dependency

import (
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/render"
)

// Want is what one workload needs in one answering member.
type Want struct {
	Member cluster.View
	// Revisions are those whose needs must be there. The one about to be written comes first.
	Revisions []render.Revision
	// Write is false where what is there must be kept, and nothing written.
	Write bool
}

// Arrival says how far a member has what was wanted.
type Arrival struct {
	// Ready is true when the needs of the first revision are in the member, or cannot be.
	Ready bool
	// Note says, for the status, what is awaited, refused, or the member's own.
	Note string
	// Refusal is the part of Note that keeps the member from being Ready, until someone acts there.
	Refusal string
}

// Report is the answer to a declaration. A member that it leaves out is ready.
type Report struct {
	Warnings []string
	Members  map[string]Arrival
	// Provisional is true for the moment that objects are being looked at. Warnings and notes may yet be missing.
	Provisional bool
}
