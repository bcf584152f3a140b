package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MigrationStrategy orders the start and the stop of a move.
// +kubebuilder:validation:Enum=StartFirst;StopFirst
type MigrationStrategy string

// The strategies.
const (
	StartFirst MigrationStrategy = "StartFirst"
	StopFirst  MigrationStrategy = "StopFirst"
)

// MigrationPhase says where a Migration stands.
type MigrationPhase string

// The phases of a Migration.
const (
	MigrationPending   MigrationPhase = "Pending"
	MigrationRunning   MigrationPhase = "Running"
	MigrationSucceeded MigrationPhase = "Succeeded"
	MigrationFailed    MigrationPhase = "Failed"
)

// Migration moves one pod to another node, or replicas of a workload to another member. It runs once, and puts things
// back if it fails.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=mig,categories=shoal
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=From,type=string,JSONPath=`.spec.from.cluster`
// +kubebuilder:printcolumn:name=To,type=string,JSONPath=`.spec.to['node','cluster']`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`,priority=1
type Migration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what to move, and where. It cannot be changed.
	Spec MigrationSpec `json:"spec"`
	// status records each step.
	// +optional
	// +kubebuilder:default={}
	Status MigrationStatus `json:"status,omitzero"`
}

// MigrationList is a list of Migrations.
//
// +kubebuilder:object:root=true
type MigrationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Migration `json:"items"`
}

// MigrationSpec says what to move, and where.
type MigrationSpec struct {
	// from is the member to move from and, for a single pod, that pod.
	From MigrationSource `json:"from"`
	// workload is the workload whose replicas move. Give either workload or from.pod.
	// +optional
	Workload *WorkloadRef `json:"workload,omitempty"`
	// replicas is how many of the workload's replicas move. The default is 1.
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// to is the node for a pod, or the member for replicas.
	To MigrationTarget `json:"to"`
	// strategy is StartFirst, or StopFirst for pods that cannot run twice. A StatefulSet's always stop first.
	// +optional
	// +kubebuilder:default=StartFirst
	Strategy MigrationStrategy `json:"strategy,omitempty"`
	// timeout is how long the move may run before it is undone.
	// +optional
	// +kubebuilder:default="5m"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// checkpoint has the kubelet checkpoint the pod's containers first. Experimental.
	// +optional
	Checkpoint bool `json:"checkpoint,omitempty"`
	// restoreFrom gives the pod's replacement the annotations snapshotPolicy=restore and snapshotPath, which only a
	// patched kubelet honours. Experimental.
	// +optional
	RestoreFrom string `json:"restoreFrom,omitempty"`
}

// MigrationSource is where a move starts.
type MigrationSource struct {
	// cluster is the member's name.
	Cluster string `json:"cluster"`
	// pod is the name of the one pod to move.
	// +optional
	Pod string `json:"pod,omitempty"`
}

// MigrationTarget is where a move ends.
type MigrationTarget struct {
	// cluster is the member that takes the replicas. A pod stays in its member.
	// +optional
	Cluster string `json:"cluster,omitempty"`
	// node is the node that takes the pod.
	// +optional
	Node string `json:"node,omitempty"`
}

// WorkloadRef names a workload in the same namespace.
type WorkloadRef struct {
	// kind is FleetDeployment, FleetReplicaSet or FleetStatefulSet.
	// +kubebuilder:validation:Enum=FleetDeployment;FleetReplicaSet;FleetStatefulSet
	Kind string `json:"kind"`
	// name is the workload's name.
	Name string `json:"name"`
}

// MigrationStatus records each step of a move.
type MigrationStatus struct {
	// observedGeneration is the generation that this status describes, or -1 before the first.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// phase is Pending, Running, Succeeded or Failed.
	// +optional
	Phase MigrationPhase `json:"phase,omitempty"`
	// message says what the move waits for, or how it ended.
	// +optional
	Message string `json:"message,omitempty"`
	// steps lists what has been done, oldest first.
	// +optional
	// +listType=atomic
	Steps []MigrationStep `json:"steps,omitempty"`
	// conditions are Ready, Reconciling and Stalled, as kstatus reads them.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// MigrationStep is one step that has been done.
type MigrationStep struct {
	// name is the step's name.
	Name string `json:"name"`
	// time is when it was done.
	Time metav1.Time `json:"time"`
	// message says what was done.
	// +optional
	Message string `json:"message,omitempty"`
}
