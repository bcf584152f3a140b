package protocol

import (
	"fmt"
	"sync/atomic"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// Operation is what a write does to its object.
type Operation int

const (
	// Create applies the manifest where there is no object.
	Create Operation = iota
	// Update applies the manifest to Shoal's own object.
	Update
	// Adopt applies the manifest to an object that is not Shoal's yet.
	Adopt
	// Scale changes only the count, the ordinals and the marks of a copy whose revision cannot be rendered.
	Scale
	// Delete deletes the object.
	Delete
	// Orphan takes Shoal's marks off the object, and leaves it running.
	Orphan
	// DeletePod deletes the step's DeletePod, and leaves the object as it is.
	DeletePod
)

// Slot names one of a workload's two objects in one member: its copy, or its placeholders.
type Slot struct {
	Member       string
	Placeholders bool
}

// Write is one conditional change to one object in a member.
type Write struct {
	Slot
	Condition
	Operation Operation
	// Intent identifies what the write is to achieve. After a failure, only a write of the same intent backs off.
	Intent string
	// KeepDependents makes Delete leave what the object owns, such as an empty StatefulSet's volume claims.
	KeepDependents bool
	// LeaveRestart keeps the restart annotation that the copy was given in the member.
	LeaveRestart bool

	// Step, Workload and HostGeneration are from the plan. They are zero in the writes for a deleted workload.
	Step           scheduler.Step
	Workload       v1.Workload
	HostGeneration int64
	// Renderer gives the manifest for Create, Update and Adopt.
	Renderer Renderer

	// dequeued is set once the write has either started or been canceled.
	dequeued atomic.Bool
	result   atomic.Pointer[Result]
}

// Renderer is one revision of a workload, as one member gets it.
type Renderer interface {
	// CopyIntent and PlaceholdersIntent are digests of what Manifest would return, less its marks.
	CopyIntent(scheduler.Step) string
	PlaceholdersIntent(w v1.Workload, replicas int32) string
	// Manifest is called only when the write starts, so that a canceled write costs nothing.
	Manifest(*Write) render.Manifest
}

// Start reports whether the write is to be carried out, which it is not if a later pass has canceled it. It may be
// called from any goroutine, and is true at most once.
func (w *Write) Start() bool { return w.dequeued.CompareAndSwap(false, true) }

// Cancel reports whether it was in time to keep the write from starting.
func (w *Write) Cancel() bool { return w.dequeued.CompareAndSwap(false, true) }

// Finish records the write's result. It may be called from any goroutine.
func (w *Write) Finish(result Result) { w.result.Store(&result) }

// Replicas is the object's count if the write succeeds.
func (w *Write) Replicas() int32 {
	if w.Placeholders {
		return w.Step.Placeholders
	}
	return w.Step.Replicas
}

// needsStoredStatus is never true for placeholders, because they serve no traffic.
func (w *Write) needsStoredStatus() bool { return w.Step.AfterStatus && !w.Placeholders }

// writesFor returns a write for each object that differs from its step.
func (s *State) writesFor(env Environment, snapshot *Snapshot, decision *scheduler.Decision) (writes []*Write) {
	for _, step := range decision.Steps {
		i, _ := snapshot.Index(step.Member)
		objects := snapshot.Objects[i]
		var renderer Renderer
		if !step.Remove || step.Placeholders > 0 {
			renderer = env.Render(step.Revision, snapshot.Members[i].Cluster)
		}
		for _, w := range [...]*Write{s.placeholdersWrite(step, objects.Placeholders, renderer), s.copyWrite(env, step, objects.Copy, renderer)} {
			if w != nil {
				w.Member, w.Step, w.Renderer = step.Member, step, renderer
				w.Workload, w.HostGeneration = s.Stored, decision.HostGeneration
				writes = append(writes, w)
			}
		}
	}
	return writes
}

// copyWrite returns nil where the copy is to be left as it is for now.
func (s *State) copyWrite(env Environment, step scheduler.Step, from *Object, renderer Renderer) *Write {
	condition := Condition{From: from, Strict: step.Shrinks}
	if step.Remove {
		if from == nil {
			return nil
		}
		return &Write{Condition: condition, Operation: Delete, Intent: "remove", KeepDependents: kinds.Of(s.Stored).HasOrdinals}
	}
	if renderer == nil {
		if from == nil || !from.Managed || !step.Force && from.Replicas == step.Replicas && from.FirstOrdinal == step.FirstOrdinal {
			return nil
		}
		return &Write{Condition: condition, Operation: Scale, Intent: fmt.Sprint("scale ", step.Replicas)}
	}

	intent := renderer.CopyIntent(step)
	var operation Operation
	switch {
	case from == nil:
		operation = Create
	case !from.Managed:
		operation = Adopt
	case step.Force || from.Intent != intent:
		operation = Update
	case step.DeletePod != nil:
		return &Write{Condition: Condition{From: from, Strict: true}, Operation: DeletePod, Intent: fmt.Sprint("delete ", step.DeletePod.Ordinal)}
	default:
		return nil
	}
	if step.AfterDependencies && env.AwaitsDependencies(step.Member) {
		return nil
	}
	return &Write{Condition: condition, Operation: operation, Intent: intent}
}

// placeholdersWrite deletes placeholders that have another pod size or owner, because a ReplicaSet never changes the
// pods that it has. A later pass creates them again.
func (s *State) placeholdersWrite(step scheduler.Step, from *Object, renderer Renderer) *Write {
	write := func(operation Operation, intent string) *Write {
		return &Write{Slot: Slot{Placeholders: true}, Condition: Condition{From: from}, Operation: operation, Intent: intent}
	}
	if step.Placeholders == 0 && from != nil {
		return write(Delete, "remove")
	}
	if step.Placeholders == 0 || renderer == nil {
		return nil
	}
	// Placeholders of the first release are as good as new ones, unless the member refuses their pods.
	has := func(intent string) bool {
		return from.Intent == intent || from.Refusal == "" && from.Intent+render.IntentSuffix == intent
	}
	switch intent := renderer.PlaceholdersIntent(s.Stored, step.Placeholders); {
	case from == nil:
		return write(Create, intent)
	case has(intent):
		return nil
	case !has(renderer.PlaceholdersIntent(s.Stored, from.Replicas)):
		return write(Delete, "remove")
	default:
		return write(Update, intent)
	}
}
