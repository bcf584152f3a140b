package job

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/util"
)

const (
	// refusalPause is how long a member that has refused a Job is passed over.
	refusalPause = 30 * time.Second
	// failureTimeout is how long writes to a member may fail before that counts as a refusal.
	failureTimeout = 30 * time.Second
)

// state is what one reconcile of an unfinished Job leaves for the next. A restart may lose all of it.
type state struct {
	uid types.UID
	// member is that of the last decision, and dependencies their status there.
	member       string
	dependencies dependencyStatus
	// failure is the error of the last write to that member, if it may pass by itself.
	failure string
	// failingSince is when that, or a failure of the dependencies, began.
	failingSince time.Time
	refusals     map[string]refusal // by member
	// reservedIn is nil unless room is reserved for the Job, under reservedAs.
	reservedIn *capacity.Cache
	reservedAs capacity.WorkloadKey
}

type dependencyStatus struct {
	ready bool
	note  string
	// failure is the part of note that keeps them from being ready, but may pass by itself.
	failure string
}

type refusal struct {
	message string
	until   time.Time
	// mayPass is true for writes that have kept failing.
	mayPass bool
}

func (s *state) refuse(member, message string, mayPass bool) {
	if s.refusals == nil {
		s.refusals = map[string]refusal{}
	}
	s.refusals[member] = refusal{message, time.Now().Add(refusalPause), mayPass}
}

// checkFailures passes the member over once writes have failed for long. It returns when to check again.
func (s *state) checkFailures() time.Time {
	failure := util.JoinNonEmpty(s.failure, s.dependencies.failure)
	if failure == "" {
		s.failingSince = time.Time{}
		return time.Time{}
	}
	s.failingSince = util.Earliest(s.failingSince, time.Now())
	if time.Since(s.failingSince) < failureTimeout {
		return s.failingSince.Add(failureTimeout)
	}
	s.refuse(s.member, failure, true)
	return time.Time{}
}

func (s *state) releaseRoom() {
	if s.reservedIn != nil {
		s.reservedIn.Reserve(capacity.Query{WorkloadKey: s.reservedAs}, 0)
		s.reservedIn = nil
	}
}
