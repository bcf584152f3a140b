package protocol

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// absent is a version that no object has, so it makes an apply fail wherever one exists.
	absent = "1"
	// conflictRetries bounds how often a write gives way to the member's own status updates.
	conflictRetries = 4
	serverErrors    = 500
)

// Condition is the state from which a write was planned. The write lands on nothing else.
type Condition struct {
	// From is the object as the plan saw it; nil where there was none.
	From *Object
	// Strict makes any change to the object void the write, even one to its status.
	Strict bool
}

// Target is the object in a member at which a write is aimed. Its errors are those of an API server.
type Target interface {
	// Write acts on the object at that version, and returns what has become of it: nil if it is gone.
	Write(resourceVersion string) (*Object, error)
	Read() (*Object, error)
}

// Outcome says how a write ended.
type Outcome int

const (
	// Landed writes took effect.
	Landed Outcome = iota
	// Stale writes had no effect, because the object had changed or the member was busy. Plan again.
	Stale
	// Rejected writes had no effect, because the member refused them.
	Rejected
	// Unknown writes may have taken effect, or may yet.
	Unknown
)

// Result is the end of a write.
type Result struct {
	Outcome Outcome
	Err     error
	// Seen is true when the member has shown the object as it is now. Object is nil then if there is none.
	Seen   bool
	Object *Object
}

// Refusal is an error of Shoal's own that counts as the member's: retrying will not help.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

// Try writes, and does so again while only the object's status has changed and the condition allows that.
func (c Condition) Try(target Target) Result {
	version := absent
	if c.From != nil {
		version = c.From.ResourceVersion
	}
	for attempt := 0; ; attempt++ {
		written, err := target.Write(version)
		if err == nil {
			return Result{Outcome: Landed, Seen: true, Object: written}
		}
		if overtaken := apierrors.IsConflict(err) || c.From != nil && apierrors.IsNotFound(err); !overtaken {
			return Result{Outcome: outcomeOf(err), Err: err}
		}
		live, err := target.Read()
		if apierrors.IsNotFound(err) {
			return Result{Outcome: Stale, Seen: true}
		}
		if err != nil {
			return Result{Outcome: Stale, Err: err}
		}
		if c.Strict || c.From == nil || !live.sameSpec(c.From) || attempt == conflictRetries {
			return Result{Outcome: Stale, Seen: true, Object: live}
		}
		version = live.ResourceVersion
	}
}

// passedBy is true when the object has moved on, so that a write on this condition has either landed or never can.
func (c Condition) passedBy(now *Object) bool {
	if c.From == nil || now == nil {
		return c.From != now
	}
	return now.UID != c.From.UID || now.Serial != c.From.Serial || now.Managed != c.From.Managed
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
	case status.ErrStatus.Code < serverErrors,
		// These come before storage, although their code is 500.
		strings.Contains(err.Error(), "failed calling webhook"), strings.Contains(err.Error(), "failed to create typed patch object"):
		return Rejected
	}
	return Unknown
}
