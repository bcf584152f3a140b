package adopt

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"shoal.dev/shoal/federation"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

// checkApplication refuses an adoption that the controller would never finish, or that would stop pods of the
// application's other workloads.
func (a *Adopter) checkApplication(app *application, outcomes map[string]*federation.Outcome) {
	first := app.firstPending()
	if first == nil {
		return
	}
	if why := whyBlocked(outcomes[status.Key(first.Workload)].Application); why != "" {
		first.refuse("the application %s would be stalled: %s", app.Name, why)
		return
	}
	var moves []string
	var stops bool
	for _, plans := range [][]*Plan{app.plans, app.others} {
		for _, p := range plans {
			if o := outcomes[status.Key(p.Workload)]; o != nil && (p.Done || p.application == nil) {
				more, loses := shareChanges(o.Workload, &o.After)
				moves, stops = append(moves, more...), stops || loses
			}
		}
	}
	if !stops || a.AllowChanges {
		first.Changes = append(first.Changes, moves...)
		return
	}
	first.refuse("pods of other workloads of the application %s would stop:\n  %s\n"+
		"Change the application's placement or colocate to match what runs, or pass --allow-changes to let that happen", app.Name, strings.Join(moves, "\n  "))
}

// whyBlocked says why a colocated application would have no members, in which case it writes no copy.
func whyBlocked(after *v1.FleetApplication) string {
	if after.Spec.Colocate == nil || after.Status.Blocked == "" && len(kinds.ChosenMembers(&after.Status)) > 0 {
		return ""
	}
	if ready := meta.FindStatusCondition(after.Status.Conditions, v1.ConditionReady); ready != nil {
		return ready.Message
	}
	return "no member can be chosen for it"
}

// shareChanges describes each member whose share of a workload would change, and reports whether one would shrink.
func shareChanges(w v1.Workload, after *v1.WorkloadStatus) (changes []string, shrinks bool) {
	for _, share := range after.Clusters {
		before := status.Share(w.WorkloadStatus(), share.Name).DesiredReplicas
		if share.DesiredReplicas == before || share.Reason == v1.ReasonUnknown {
			continue
		}
		shrinks = shrinks || share.DesiredReplicas < before
		changes = append(changes, fmt.Sprintf("%s: %s goes from %d to %s (%s)",
			status.Ref(w), share.Name, before, util.Pluralize(share.DesiredReplicas, "replica"), share.Reason))
	}
	return changes, shrinks
}
