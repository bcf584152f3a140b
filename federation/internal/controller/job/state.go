package job

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/federation/internal/capacity"
)

// refusalPause is how long a member that has refused a Job is passed over.
const refusalPause = 30 * time.Second

// state is what one reconcile of an unfinished Job leaves for the next. A restart may lose all of it.
type state struct {
	uid types.UID
	// member is that of the last decision, and dependencies their status there.
	member       string
	dependencies dependencyStatus
	// failure is the error of the last write to that member, if it may pass by itself.
	failure  string
	refusals map[string]refusal // by member
	// reservedIn is nil unless room is reserved for the Job, under reservedAs.
	reservedIn *capacity.Cache
	reservedAs capacity.WorkloadKey
}

type dependencyStatus struct {
	ready bool
	note  string
}

type refusal struct {
	message string
	until   time.Time
}

func (s *state) refuse(member, message string) {
	if s.refusals == nil {
		s.refusals = map[string]refusal{}
	}
	s.refusals[member] = refusal{message, time.Now().Add(refusalPause)}
}

func (s *state) releaseRoom() {
	if s.reservedIn != nil {
		s.reservedIn.Reserve(capacity.Query{WorkloadKey: s.reservedAs}, 0)
		s.reservedIn = nil
	}
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}
