package protocol

import (
	"fmt"

	"shoal.dev/shoal/scheduler"
)

// Change is what a step asks to be done to a copy.
type Change int

// The changes.
const (
	None Change = iota
	Create
	Adopt
	Update
	Remove
)

// ForStep returns the write that takes a copy, which may be nil, to a step of that intent. It has no errand yet, and is
// nil where nothing is to be done.
func ForStep(step scheduler.Step, from *Object, intent string) (*Write, Change) {
	var change Change
	switch {
	case step.Remove && from != nil:
		change, intent = Remove, "remove"
	case step.Remove:
		return nil, None
	case from == nil:
		change = Create
	case !from.Managed:
		change = Adopt
	case step.Force || from.Intent != intent:
		change = Update
	default:
		return nil, None
	}
	return &Write{Slot: Slot{Member: step.Member}, Condition: Condition{From: from, Strict: step.Shrinks},
		Intent: intent, Replicas: step.Replicas, AfterStatus: step.AfterStatus}, change
}

// ForStuckPod returns the write that deletes the step's DeletePod, or nil if it has none.
func ForStuckPod(step scheduler.Step, from *Object) *Write {
	if step.DeletePod == nil {
		return nil
	}
	return &Write{Slot: Slot{Member: step.Member}, Condition: Condition{From: from, Strict: true},
		Intent: fmt.Sprint("delete ", step.DeletePod.Ordinal), Replicas: step.Replicas, AfterStatus: step.AfterStatus, OfPod: true}
}

// ForPlaceholders returns a write to the placeholders of a step. They serve nobody, so it waits for nothing.
func ForPlaceholders(step scheduler.Step, from *Object, intent string) *Write {
	return &Write{Slot: Slot{Member: step.Member, Placeholders: true}, Condition: Condition{From: from}, Intent: intent, Replicas: step.Placeholders}
}
