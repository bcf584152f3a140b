package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// membership is what a workload's application asks of it. It is zero for a workload that is part of none.
type membership struct {
	// colocation is the status of a colocated application whose choice the workload follows, and otherwise nil.
	colocation *v1.ApplicationStatus
	// whyUnchanged says why the workload is left as it is. unchangedReason is empty where that will pass by itself.
	whyUnchanged, unchangedReason string
}

func (r rules) inApplication(w v1.Workload, application *v1.FleetApplication) rules {
	name := kinds.ApplicationOf(w)
	if name == "" {
		return r
	}
	if application == nil {
		r.unchangedReason, r.whyUnchanged = v1.StalledMissingApplication, fmt.Sprintf("there is no FleetApplication %s, so the workload is left "+
			"as it is, and does not fail over; create the application, or remove the label %s", name, v1.LabelApplication)
		return r
	}
	status := &application.Status
	listed := slices.ContainsFunc(status.Workloads, func(l v1.ApplicationWorkload) bool { return l.Kind == w.WorkloadKind() && l.Name == w.GetName() })
	switch why := kinds.ApplicationConflict(w, application); {
	case why != "":
		r.unchangedReason, r.whyUnchanged = v1.StalledApplicationConflict, fmt.Sprintf("left as it is by the application %s: %s", name, why)
	case application.Spec.Colocate == nil:
	case !listed || status.Choice == 0 || status.Blocked != "":
		r.whyUnchanged = fmt.Sprintf("left as it is by the application %s: %s", name, cmp.Or(status.Blocked, "its members are being chosen"))
		if c := meta.FindStatusCondition(status.Conditions, v1.ConditionStalled); c != nil && c.Reason == v1.StalledDataSplit {
			r.unchangedReason = v1.StalledApplicationConflict
		}
	default:
		r.colocation = status
		r.shareData(status.HasData, status.Failover)
	}
	return r
}

// shareData treats the workload as the whole of its colocated application must be treated.
func (r *rules) shareData(hasData bool, failover v1.FailoverMode) {
	r.hasData, r.autoFailover = r.hasData || hasData, r.autoFailover && failover != v1.FailoverManual
}

// roleOf is empty unless the workload follows a colocated application.
func (r *rules) roleOf(member string) v1.ApplicationRole {
	if r.colocation == nil {
		return ""
	}
	return kinds.ApplicationEntry(r.colocation, member).Role
}

// followedChoice is the highest of its application's choices that a workload's status has recorded.
func followedChoice(status *v1.WorkloadStatus) int64 {
	if status.Application == nil {
		return 0
	}
	return status.Application.Choice
}
