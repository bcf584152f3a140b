package protocol

import (
	"fmt"
	"unique"

	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// Object is what Shoal keeps of a native object, whether its own or not. It is never modified.
type Object struct {
	scheduler.Copy
	UID             types.UID
	ResourceVersion string
	Generation      int64
	Managed         bool
	Deleting        bool
	// Placeholders is true for a ReplicaSet of standby placeholders.
	Placeholders bool

	Intent, Fingerprint, HostVersion string
	// Fields is the set of fields that Shoal owns, in the form of managedFields. Most copies have the same. It
	// leaves out kubectl's restart annotation, for which there is OwnsRestart.
	Fields      unique.Handle[string]
	OwnsRestart bool
	// Dropped names the fields of the pod template that the member has dropped.
	Dropped string
	// Editor names the other field manager that is most likely to have changed the object.
	Editor string
	// Scaled is true when the editor set the replica count through the scale subresource.
	Scaled bool
}

// note says what is wrong with an object, which may be nil, although the member has accepted it.
func (o *Object) note() string {
	switch {
	case o == nil:
	case o.Placeholders && o.Refusal != "":
		return "the member refuses the placeholders' pods: " + o.Refusal
	case !o.Placeholders && o.Dropped != "":
		return "the member dropped " + o.Dropped + "; check its version and its feature gates"
	}
	return ""
}

// sameSpec is true when nothing but the status can have changed between two versions of an object.
func (o *Object) sameSpec(other *Object) bool {
	return o.UID == other.UID && o.Generation == other.Generation && o.Serial == other.Serial && o.Managed == other.Managed &&
		o.HostUID == other.HostUID && o.HostGeneration == other.HostGeneration
}

// asCopyOf treats an object of the workload's name as its copy, or says why it conflicts. An object can be adopted only
// in a candidate, which is a member that the workload may use.
func (o *Object) asCopyOf(w v1.Workload, candidate bool) (c *scheduler.Copy, conflict string) {
	kind := kinds.Of(w).NativeName
	adoptable := candidate && w.GetAnnotations()[v1.AnnotationAdopt] == "true"
	switch {
	case o.Deleting:
		return nil, fmt.Sprintf("its %s of this name is being deleted", kind)
	case o.Placeholders, !o.Managed && !adoptable:
		return nil, fmt.Sprintf("it has a %s of this name that is not Shoal's", kind)
	}
	c = new(o.Copy)
	c.Adopting = !o.Managed
	return c, ""
}
