package protocol

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// absent is a version that no object has, so it makes an apply fail wherever one exists.
	absent = "1"
	// conflictRetries bounds how often a write is repeated after the member's own status updates.
	conflictRetries = 4
	requestTimeout  = 408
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
	// Stale writes had no effect, because the object had changed. Plan again.
	Stale
	// Rejected writes had no effect, because the member refused them.
	Rejected
	// Unknown writes may have taken effect, or may yet.
	Unknown
	// Failed writes had no effect, for a reason that may pass by itself.
	Failed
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
			return Result{Outcome: OutcomeOf(err), Err: err}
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

// OutcomeOf says what the error of a write means. It is never Succeeded.
func OutcomeOf(err error) Outcome {
	if _, ours := errors.AsType[Refusal](err); ours {
		return Rejected
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	switch {
	case !answered, status.ErrStatus.Code == requestTimeout:
		return Unknown
	case apierrors.IsUnauthorized(err): // The member's probe reports it.
		return Stale
	case apierrors.IsTooManyRequests(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause),
		says("failed calling webhook"), says("status unknown for quota"), says("not yet ready to handle request"):
		return Failed
	case status.ErrStatus.Code < minServerError, says("failed to create typed patch object"): // The second has the code 500.
		return Rejected
	}
	return Unknown
}
