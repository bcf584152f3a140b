package maintenance

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/klog/v2"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/ownership"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

// mostMembers is how many members one line tells of.
const mostMembers = 4

// Fate is what a drain does with a workload's replicas in the member.
type Fate int

const (
	// Gone replicas have left, or never were there.
	Gone Fate = iota
	// Moving replicas are on their way, or their pods have yet to stop.
	Moving
	// Staying replicas are left in place on purpose.
	Staying
	// Stuck replicas stay because no other member can take them.
	Stuck
)

// Progress is where a drain stands with one workload.
type Progress struct {
	Fate Fate
	// Text says so in words.
	Text string
}

// Draining judges the workloads of a drained member.
type Draining struct {
	Member *v1.MemberCluster
	Fleet  []v1.MemberCluster
}

// Progress reads a workload's status. A taint does not change the workload's generation, so only the member's entry
// tells whether the status knows of the drain.
func (d Draining) Progress(w v1.Workload) Progress {
	reported := w.WorkloadStatus()
	share := status.Share(reported, d.Member.Name)
	if settled, ok := d.unmoved(w, share, share); ok {
		if waits := d.stopping(w); settled.Fate == Gone && waits != "" {
			return Progress{Moving, waits}
		}
		return settled
	}
	replicas := util.Pluralize(max(share.Replicas, share.DesiredReplicas), "replica")
	// The entry of a member that cannot be read keeps its last count.
	readable := d.Readable()
	homeless, why := d.homeless(reported)
	switch {
	case share.DesiredReplicas > 0 || share.Reason != v1.ReasonTainted && share.Reason != v1.ReasonFenced:
		return Progress{Moving, replicas + " to move; waiting for the controller to see the drain"}
	case homeless >= share.Replicas, homeless > 0 && !readable:
		return Progress{Stuck, fmt.Sprintf("%s with nowhere to go; %s", util.Pluralize(min(homeless, share.Replicas), "replica"), why)}
	case !readable && reported.UnavailableReplicas == 0:
		return Progress{Gone, fmt.Sprintf("replaced elsewhere; its pods in %s stop when that can be reached", d.Member.Name)}
	}
	return Progress{Moving, fmt.Sprintf("%s to move; %s", replicas, d.awaited(reported, share))}
}

// Readable is true while the controller sees the member's pods.
func (d Draining) Readable() bool {
	return meta.IsStatusConditionTrue(d.Member.Status.Conditions, v1.ConditionReady)
}

// Unlisted is true if the member's status leaves out workloads that may still have pods to stop, given how many stay.
func (d Draining) Unlisted(staying int) bool {
	drain := d.Member.Status.Drain
	return drain != nil && d.Readable() && int(drain.WorkloadCount) > max(len(drain.Workloads), staying)
}

// stopping says which pods of a workload that has left the member are still there. It is empty if none is.
func (d Draining) stopping(w v1.Workload) string {
	drain := d.Member.Status.Drain
	// A fence is the operator's word that the nodes are off.
	if drain == nil || Fence.On(d.Member) {
		return ""
	}
	i := slices.IndexFunc(drain.Workloads, func(r v1.RemainingWorkload) bool {
		return r.Kind == w.WorkloadKind() && r.Namespace == w.GetNamespace() && r.Name == w.GetName()
	})
	if i < 0 {
		return ""
	}
	left := drain.Workloads[i]
	waits := fmt.Sprintf("waiting for %s to stop", util.Pluralize(max(left.Pods, left.Replicas), "pod"))
	switch {
	case !d.Readable():
		waits += fmt.Sprintf("; %[1]s cannot be read, so that cannot be seen. If its nodes are off, run 'shoal fence %[1]s'", d.Member.Name)
	case left.PodsOnUnreadyNodes > 0:
		waits += fmt.Sprintf("; %d on a node that is not Ready. If that node is off, delete its Node in %s", left.PodsOnUnreadyNodes, d.Member.Name)
	}
	return waits
}

// Preview compares a workload's status with the one that a plan with the drain gave.
func (d Draining) Preview(w v1.Workload, after *v1.WorkloadStatus) Progress {
	now := status.Share(w.WorkloadStatus(), d.Member.Name)
	if settled, ok := d.unmoved(w, now, status.Share(after, d.Member.Name)); ok {
		return settled
	}
	held := max(now.Replicas, now.DesiredReplicas)
	if homeless, why := d.homeless(after); homeless > 0 {
		return Progress{Stuck, fmt.Sprintf("%d of %s with nowhere to go; %s", min(homeless, held), util.Pluralize(held, "replica"), why)}
	}
	var takers []string
	for _, c := range after.Clusters {
		if more := c.DesiredReplicas - status.Share(w.WorkloadStatus(), c.Name).DesiredReplicas; more > 0 {
			takers = append(takers, fmt.Sprintf("%s (+%d)", c.Name, more))
		}
	}
	if len(takers) == 0 {
		return Progress{Moving, util.Pluralize(held, "replica") + " would stop, as the other members' shares suffice"}
	}
	return Progress{Moving, fmt.Sprintf("%s would move to %s", util.Pluralize(held, "replica"), util.JoinList(takers, 6))}
}

// unmoved judges a workload of which nothing is to move.
func (d Draining) unmoved(w v1.Workload, now, planned v1.ClusterStatus) (Progress, bool) {
	held := max(now.Replicas, now.DesiredReplicas)
	taint := Drain.Spec()
	var why string
	switch {
	case held == 0:
		return Progress{Gone, "moved"}, true
	case ownership.IsFrozen(w):
		why = "the workload is frozen until 'shoal adopt'"
	case w.WorkloadSpec().Suspend:
		why = "the workload is suspended"
	case planned.DesiredReplicas == 0:
		return Progress{}, false
	case slices.ContainsFunc(w.WorkloadSpec().Placement.Tolerations, func(t corev1.Toleration) bool {
		return t.ToleratesTaint(klog.Logger{}, &taint, false)
	}):
		why = "the workload tolerates " + v1.TaintDrained
	case kinds.HasData(w):
		why = "replicas with data move only by 'shoal move' or a fence"
	default:
		return Progress{}, false
	}
	return Progress{Staying, fmt.Sprintf("%s left in place; %s", util.Pluralize(held, "replica"), why)}, true
}

// homeless counts the replicas for which no member has a place. Those that wait for a node autoscaler have one.
func (d Draining) homeless(reported *v1.WorkloadStatus) (n int32, why string) {
	n = reported.UnplacedReplicas
	var reasons []string
	for _, c := range reported.Clusters {
		if c.Name == d.Member.Name {
			continue
		}
		if m, err := status.FindMember(d.Fleet, c.Name); err != nil || m.Spec.NodeAutoscaling == nil || c.Full != nil {
			n += c.PendingReplicas
		}
		reasons = append(reasons, c.Name+": "+c.Message)
	}
	if len(reasons) == 0 {
		return n, "its placement has no other member"
	}
	return n, util.JoinClauses(reasons, mostMembers)
}

// awaited says what the other members have yet to do.
func (d Draining) awaited(status *v1.WorkloadStatus, share v1.ClusterStatus) string {
	var waits []string
	for _, c := range status.Clusters {
		if c.Name != d.Member.Name && c.ReadyReplicas < c.DesiredReplicas {
			waits = append(waits, fmt.Sprintf("%s has %d of %d ready%s", c.Name, c.ReadyReplicas, c.DesiredReplicas, aside(c)))
		}
	}
	if r := status.Rollout; r != nil && r.Phase == v1.RolloutProgressing {
		return "waiting for the rollout: " + r.Message
	}
	if len(waits) == 0 {
		return "the replacements are ready" + aside(share)
	}
	return util.JoinClauses(waits, mostMembers)
}

// aside puts what is wrong in a member in brackets.
func aside(c v1.ClusterStatus) string {
	if c.Detail != "" {
		return " (" + c.Detail + ")"
	}
	return ""
}
