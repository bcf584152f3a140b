// Package plan says what Shoal would do, and why. It changes nothing.
package plan

import v1 "shoal.dev/shoal/pkg/apis/v1"

// Report is the result of a plan. Its JSON form is released, as the output of `shoal plan` and of the REST API.
type Report struct {
	Workloads []Workload `json:"workloads"`
	// Applications are those of the workloads.
	Applications []Application `json:"applications,omitempty"`
	// Lose names the members that the plan assumed to have failed permanently.
	Lose []string `json:"lose,omitempty"`
	// Brake says why failover would not start at the usual time.
	Brake string `json:"brake,omitempty"`
	// Warnings say what the plan could not see.
	Warnings []string `json:"warnings,omitempty"`
}

// Application is one application's part of a Report.
type Application struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Clusters are the entries that its status would have.
	Clusters []v1.ApplicationCluster `json:"clusters"`
	Warnings []string                `json:"warnings,omitempty"`
}

// Workload is one workload's part of a Report.
type Workload struct {
	Kind             string    `json:"kind"`
	Namespace        string    `json:"namespace"`
	Name             string    `json:"name"`
	DesiredReplicas  int32     `json:"desiredReplicas"`
	UnplacedReplicas int32     `json:"unplacedReplicas"`
	Clusters         []Cluster `json:"clusters"`
	// Shortfall lists the desired replicas that would not run, by cause.
	Shortfall []Shortfall `json:"shortfall,omitempty"`
	// Survivable is present for a workload with a spread.
	Survivable *Survivable `json:"survivable,omitempty"`
	Warnings   []string    `json:"warnings,omitempty"`
}

// Cluster is a member's entry as status would have it. Its desiredReplicas is the share afterward.
type Cluster struct {
	v1.ClusterStatus `json:",inline"`
	// CurrentReplicas is the share now.
	CurrentReplicas int32 `json:"currentReplicas"`
	// Room is absent where nothing is known of it.
	Room *Room `json:"room,omitempty"`
}

// Room is how many more replicas fit in a member than run there now.
type Room struct {
	// Free is absent where the room is unknown.
	Free *int32 `json:"free,omitempty"`
	// Bound says what keeps Free from being higher, or why it is unknown.
	Bound string `json:"bound,omitempty"`
}

// Shortfall is a number of replicas that would not run.
type Shortfall struct {
	Replicas int32  `json:"replicas"`
	Cause    Cause  `json:"cause"`
	Message  string `json:"message"`
}

// Cause says in one word why replicas would not run.
type Cause string

// The causes of a shortfall. The last five keep a share on a lost member.
const (
	CausePending           Cause = "Pending"
	CauseUnplaced          Cause = "Unplaced"
	CauseMissingDependency Cause = "MissingDependency"
	CauseManualFailover    Cause = "ManualFailover"
	CauseHoldsData         Cause = "HoldsData"
	CauseSuspended         Cause = "Suspended"
	CauseFrozen            Cause = "Frozen"
	CauseInvalid           Cause = "Invalid"
)

// Survivable is the condition of that name.
type Survivable struct {
	Holds   bool   `json:"holds"`
	Message string `json:"message"`
}

// Short counts the workloads that would fall short.
func (r *Report) Short() (n int) {
	for i := range r.Workloads {
		if len(r.Workloads[i].Shortfall) > 0 {
			n++
		}
	}
	return n
}
