// Package forecast says what Shoal would do, and why. It changes nothing.
package forecast

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/federation"
	"shoal.dev/shoal/internal/failover"
	"shoal.dev/shoal/internal/fleetapi"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/internal/fleetview"
	"shoal.dev/shoal/pkg/internal/layout"
)

// Report is the settled result of a plan. Its JSON is a contract, for `shoal plan` and the REST API.
type Report struct {
	Workloads []Workload `json:"workloads"`
	// Lose names the members that were taken as dead for good.
	Lose []string `json:"lose,omitempty"`
	// Brake says why failover would not start at the usual time.
	Brake string `json:"brake,omitempty"`
	// Warnings say what the plan could not see.
	Warnings []string `json:"warnings,omitempty"`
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

// The causes of a shortfall. The last four keep a share on a lost member.
const (
	CausePending        Cause = "Pending"
	CauseUnplaced       Cause = "Unplaced"
	CauseManualFailover Cause = "ManualFailover"
	CauseHoldsData      Cause = "HoldsData"
	CauseSuspended      Cause = "Suspended"
	CauseFrozen         Cause = "Frozen"
)

// Survivable is the condition of that name.
type Survivable struct {
	Holds   bool   `json:"holds"`
	Message string `json:"message"`
}

// Outcome is what a plan made of one workload, whose own status is "now".
type Outcome = federation.Outcome

// Short counts the workloads that would fall short.
func (r *Report) Short() (n int) {
	for i := range r.Workloads {
		if len(r.Workloads[i].Shortfall) > 0 {
			n++
		}
	}
	return n
}

// Summarize makes a Report of the outcomes of a plan in which the named members were lost.
func Summarize(outcomes []Outcome, members []v1.MemberCluster, lose []string) *Report {
	lose = slices.Compact(slices.Sorted(slices.Values(lose)))
	report := &Report{Workloads: make([]Workload, len(outcomes)), Lose: lose, Brake: brake(members, lose)}
	for i := range outcomes {
		report.Workloads[i] = summarize(&outcomes[i], lose)
	}
	return report
}

func summarize(o *Outcome, lose []string) Workload {
	w := Workload{
		Kind: o.Workload.WorkloadKind(), Namespace: o.Workload.GetNamespace(), Name: o.Workload.GetName(),
		DesiredReplicas: o.After.DesiredReplicas, UnplacedReplicas: o.After.UnplacedReplicas,
		Clusters: make([]Cluster, len(o.After.Clusters)), Warnings: fleetview.Warnings(&o.After),
	}
	now := map[string]int32{}
	for _, entry := range o.Workload.WorkloadStatus().Clusters {
		now[entry.Name] = entry.DesiredReplicas
	}
	for i, entry := range o.After.Clusters {
		entry.Write = nil
		c := Cluster{ClusterStatus: entry, CurrentReplicas: now[entry.Name]}
		switch room := o.Rooms[entry.Name]; {
		case slices.Contains(lose, entry.Name):
			c.LostAt = nil
		case room.Known:
			c.Room = &Room{Free: &room.Free, Bound: room.Bound}
		case room.Bound != "":
			c.Room = &Room{Bound: room.Bound}
		}
		w.Clusters[i] = c
	}
	if c := meta.FindStatusCondition(o.After.Conditions, v1.ConditionSurvivable); c != nil {
		w.Survivable = &Survivable{Holds: c.Status == metav1.ConditionTrue, Message: c.Message}
	}
	if o.Workload.WorkloadSpec().Suspend {
		w.Warnings = append(w.Warnings, "spec.suspend is set, so none of this would be written")
	}
	if c := meta.FindStatusCondition(o.After.Conditions, v1.ConditionStalled); c != nil && c.Status == metav1.ConditionTrue &&
		c.Reason != v1.StalledUnplaced {
		w.Warnings = append(w.Warnings, c.Reason+": "+c.Message)
	}
	w.Shortfall = shortfall(o, w.Clusters, lose)
	return w
}

func shortfall(o *Outcome, clusters []Cluster, lose []string) (short []Shortfall) {
	cause, why := whyStays(o)
	var pending, stays int32
	var holders []string
	for i := range clusters {
		c := &clusters[i]
		if !slices.Contains(lose, c.Name) {
			pending += c.PendingReplicas
			continue
		}
		held := c.DesiredReplicas
		if cause == CauseSuspended || cause == CauseFrozen {
			held = max(held, c.Replicas) // The shares move on paper only.
		}
		if held > 0 {
			stays += held
			holders = append(holders, c.Name)
		}
	}
	add := func(n int32, cause Cause, message string) {
		if n > 0 {
			short = append(short, Shortfall{Replicas: n, Cause: cause, Message: layout.Count(n, "replica") + " " + message})
		}
	}
	add(stays, cause, fmt.Sprintf("would stay on %s, as %s", strings.Join(holders, " and "), why))
	add(pending, CausePending, "would be Pending, as no member has room")
	add(o.After.UnplacedReplicas, CauseUnplaced, "would be unplaced, as no member may take more")
	return short
}

// whyStays says why the workload would leave a share on a lost member, if it does.
func whyStays(o *Outcome) (Cause, string) {
	switch {
	case o.After.Frozen != nil:
		return CauseFrozen, "the workload is frozen"
	case o.Workload.WorkloadSpec().Suspend:
		return CauseSuspended, "the workload is suspended"
	case fleetapi.HasData(o.Workload):
		return CauseHoldsData, "the workload has data and waits for a fence"
	}
	return CauseManualFailover, "failover is Manual and waits for a drain or a fence"
}

// brake asks the controller's own clocks what they would make of the loss.
func brake(members []v1.MemberCluster, lose []string) string {
	if len(lose) == 0 {
		return ""
	}
	now := time.Now().Truncate(time.Second)
	pulses := make([]failover.Pulse, len(members))
	for i := range members {
		m := &members[i]
		pulses[i] = failover.Pulse{Name: m.Name, Region: m.Labels[corev1.LabelTopologyRegion], ProbedAt: now, Since: now,
			Answers: !slices.Contains(lose, m.Name) && m.Status.SilentSince == nil, Clocks: m.Status.MemberClocks}
	}
	failover.SetClocks(now, pulses, failover.Timing{MassFailureHold: time.Minute})
	for _, p := range pulses {
		switch {
		case !slices.Contains(lose, p.Name):
		case p.Clocks.FailoverClockStart == nil:
			return "no member would answer, so no failover would start"
		case p.Clocks.FailoverHeldUntil != nil:
			return "most regions would fall silent together, so the mass-failure brake would hold failover for " +
				"--mass-failure-hold (5m by default), unless you drain them"
		}
	}
	return ""
}
