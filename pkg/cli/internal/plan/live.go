package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"shoal.dev/shoal/federation"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

// Live is a question about a real fleet.
type Live struct {
	federation.Question
	// Members are the host's.
	Members []v1.MemberCluster
	// Show picks the workloads of the report; nil is all. The others are planned too, for they take room.
	Show func(v1.Workload) bool
}

// Plan returns the settled result.
func (l Live) Plan(ctx context.Context, observer *federation.Observer) (*Report, error) {
	outcomes, err := observer.Forecast(ctx, l.Question)
	if err != nil {
		return nil, err
	}
	if l.Show != nil {
		outcomes = slices.DeleteFunc(outcomes, func(o federation.Outcome) bool { return !l.Show(o.Workload) })
	}
	slices.SortFunc(outcomes, func(a, b federation.Outcome) int { return status.Compare(a.Workload, b.Workload) })
	report := summarize(outcomes, l.Members, l.Lose)
	report.Warnings = append(Unread(observer, l.Lose), report.blindSpots()...)
	return report, nil
}

// Unread words the members that the observer cannot read, save those that are of no concern.
func Unread(observer *federation.Observer, except []string) (warnings []string) {
	unread := observer.Unread()
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		if !slices.Contains(except, name) {
			warnings = append(warnings, fmt.Sprintf("%s cannot be read, so the plan gives it nothing new; %s", name, unread[name]))
		}
	}
	return warnings
}

// blindSpots warns of growth into members whose room is unknown, for it may not fit.
func (r *Report) blindSpots() []string {
	blind := map[string]bool{}
	for i := range r.Workloads {
		for _, c := range r.Workloads[i].Clusters {
			if c.DesiredReplicas > c.CurrentReplicas && (c.Room == nil || c.Room.Free == nil) {
				blind[c.Name] = true
			}
		}
	}
	if len(blind) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the room of %s is unknown, so what is added there may not fit", util.JoinList(slices.Sorted(maps.Keys(blind)), 10))}
}
