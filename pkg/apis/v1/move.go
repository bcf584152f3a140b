package v1

// MoveRequest asks a workload to move replicas between members. A Migration puts it in the annotation shoal.dev/move.
// On a FleetApplication only its ID, From and To count.
//
// +kubebuilder:object:generate=false
type MoveRequest struct {
	// id tells one request from the next. It is the Migration's UID.
	ID string `json:"id"`
	// from is the member that gives the replicas up.
	From string `json:"from"`
	// to is the member that takes them.
	To string `json:"to"`
	// replicas is how many move.
	Replicas int32 `json:"replicas"`
	// stopFirst stops the replicas before their replacements start.
	// +optional
	StopFirst bool `json:"stopFirst,omitempty"`
	// undo puts back what the request has moved.
	// +optional
	Undo bool `json:"undo,omitempty"`
}

// MovePhase says where a move stands.
type MovePhase string

// The phases of a move.
const (
	// MoveWaiting has changed nothing yet, and may start later.
	MoveWaiting MovePhase = "Waiting"
	// MoveRefused has changed nothing, and never will.
	MoveRefused MovePhase = "Refused"
	// MoveRunning has changed the shares; the members are following.
	MoveRunning MovePhase = "Running"
	// MoveDone has the replicas available in the target, and gone from the source.
	MoveDone MovePhase = "Done"
	// MoveUndoing has put the shares back; the members are following.
	MoveUndoing MovePhase = "Undoing"
	// MoveUndone has left the target with what it had before.
	MoveUndone MovePhase = "Undone"
)

// MoveStatus is the state of a MoveRequest.
type MoveStatus struct {
	// id is the request's.
	ID string `json:"id"`
	// phase is Waiting, Refused, Running, Done, Undoing or Undone.
	Phase MovePhase `json:"phase"`
	// message says what the move waits for, or why it was refused.
	// +optional
	Message string `json:"message,omitempty"`
	// to is the member that an application moves to.
	// +optional
	To string `json:"to,omitempty"`
	// goal is the share that the move gives the target.
	// +optional
	Goal int32 `json:"goal,omitempty"`
	// ordinals are the ordinals that move.
	// +optional
	Ordinals *OrdinalRange `json:"ordinals,omitempty"`
}
