package protocol

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// absent is a version that no object has, so it makes an apply fail wherever one exists.
	absent = "1"
	// conflictRetries bounds how often a write is repeated after the member's own status updates.
	conflictRetries = 4
	minServerError  = 500
)

// Condition is the state from which a write was planned. The write takes effect on no other state.
type Condition struct {
	// From is the object as the plan saw it; nil where there was none.
	From *Object
	// Strict makes any change to the object fail the write, even one to its status.
	Strict bool
}

// Outcome says how a write ended.
type Outcome int

const (
	// Succeeded writes took effect.
	Succeeded Outcome = iota
	// Stale writes had no effect, because the object had changed or the member was busy. Plan again.
	Stale
	// Rejected writes had no effect, because the member refused them.
	Rejected
	// Unknown writes may have taken effect, or may yet.
	Unknown
)

// Result says how a write ended, and what it showed of the object.
type Result struct {
	Outcome Outcome
	Err     error
	// Observed is true when the member has shown the object as it is live. Object is nil then if there is none.
	Observed bool
	Object   *Object
}

// Refusal is an error of Shoal's own that counts as the member's: retrying will not help.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

// Try calls write, and does so again while only the object's status has changed and the condition allows that. write acts
// on the object at one version, and returns what has become of it, which is nil if it is gone. Both functions return
// the errors of an API server.
func (c Condition) Try(write func(resourceVersion string) (*Object, error), read func() (*Object, error)) Result {
	version := absent
	if c.From != nil {
		version = c.From.ResourceVersion
	}
	for attempt := 0; ; attempt++ {
		written, err := write(version)
		if err == nil {
			return Result{Outcome: Succeeded, Observed: true, Object: written}
		}
		if changed := apierrors.IsConflict(err) || c.From != nil && apierrors.IsNotFound(err); !changed {
			return Result{Outcome: outcomeOf(err), Err: err}
		}
		live, err := read()
		if apierrors.IsNotFound(err) {
			return Result{Outcome: Stale, Observed: true}
		}
		if err != nil {
			return Result{Outcome: Stale, Err: err}
		}
		if c.Strict || c.From == nil || !live.sameSpec(c.From) || attempt == conflictRetries {
			return Result{Outcome: Stale, Observed: true, Object: live}
		}
		version = live.ResourceVersion
	}
}

// supersededBy is true when the object has changed so that a write on this condition has taken effect or never can.
func (c Condition) supersededBy(live *Object) bool {
	if c.From == nil || live == nil {
		return c.From != live
	}
	return live.UID != c.From.UID || live.Serial != c.From.Serial || live.Managed != c.From.Managed
}

func outcomeOf(err error) Outcome {
	if _, ours := errors.AsType[Refusal](err); ours {
		return Rejected
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !answered:
		return Unknown
	case apierrors.IsTooManyRequests(err), apierrors.IsUnauthorized(err):
		return Stale
	case status.ErrStatus.Code < minServerError,
		// These errors occur before anything is stored, although their code is 500.
		strings.Contains(err.Error(), "failed calling webhook"), strings.Contains(err.Error(), "failed to create typed patch object"):
		return Rejected
	}
	return Unknown
}
