package scheduler_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

func TestPlanDeletion(t *testing.T) {
	type input = scheduler.DeletionInput
	type decision = scheduler.DeletionDecision
	now := simulation.Epoch
	deadline, inA := now.Add(45*second), []string{"a"}
	deletedAgo := func(in *input, d time.Duration) { in.Workload.SetDeletionTimestamp(new(metav1.NewTime(now.Add(-d)))) }
	for name, test := range map[string]struct {
		change func(*input, *scheduler.DeletionMember)
		want   decision
	}{
		"a copy": {func(*input, *scheduler.DeletionMember) {}, decision{WakeAt: deadline, Steps: []scheduler.DeletionStep{{Member: "a"}}}},
		"an orphan loses its placeholders": {func(in *input, a *scheduler.DeletionMember) {
			in.Orphan, a.Objects = true, append(a.Objects, scheduler.ManagedObject{HostUID: "uid", Placeholders: true})
		}, decision{WakeAt: deadline, Steps: []scheduler.DeletionStep{{Member: "a", Orphan: true}, {Member: "a", Placeholders: true}}}},
		"nothing is left":           {func(_ *input, a *scheduler.DeletionMember) { a.Objects[0].Terminating = true }, decision{}},
		"a write in flight":         {func(_ *input, a *scheduler.DeletionMember) { a.Objects, a.WriteInFlight = nil, true }, decision{WakeAt: deadline}},
		"a write that may yet land": {func(_ *input, a *scheduler.DeletionMember) { a.Objects, a.OutcomeUnknown = nil, true }, decision{Deferred: inA}},
		"an unreachable member":     {func(_ *input, a *scheduler.DeletionMember) { a.Contact = scheduler.Silent }, decision{Deferred: inA}},
		"a member yet to be read":   {func(_ *input, a *scheduler.DeletionMember) { a.Contact = scheduler.Connecting }, decision{WakeAt: deadline}},
		"a suspended member":        {func(_ *input, a *scheduler.DeletionMember) { a.Cluster.Spec.Suspend = true }, decision{Deferred: inA}},
		"a suspended workload":      {func(in *input, _ *scheduler.DeletionMember) { in.Workload.WorkloadSpec().Suspend = true }, decision{Suspended: true}},
		"a later generation's copy": {func(_ *input, a *scheduler.DeletionMember) { a.Objects[0].HostGeneration = 9 }, decision{LeavesCopies: true}},
		"a member that takes too long": {func(in *input, _ *scheduler.DeletionMember) {
			deletedAgo(in, minute)
			in.StartedAt = now.Add(-minute)
		}, decision{Deferred: inA}},
		"the deadline itself, for which the last plan asked": {func(in *input, _ *scheduler.DeletionMember) {
			deletedAgo(in, 45*second)
			in.StartedAt = now.Add(-minute)
		}, decision{Deferred: inA}},
		"an old deletion after a restart": {func(in *input, _ *scheduler.DeletionMember) { deletedAgo(in, time.Hour) },
			decision{WakeAt: now.Add(10 * second), Steps: []scheduler.DeletionStep{{Member: "a"}}}},
	} {
		in := input{Now: now, StartedAt: now, Workload: deployment("replicas: 2"), Members: []scheduler.DeletionMember{
			{Cluster: member("a").Cluster, Objects: []scheduler.ManagedObject{{HostUID: "uid", HostGeneration: 1}}},
		}}
		deletedAgo(&in, 0)
		test.change(&in, &in.Members[0])
		if diff := cmp.Diff(test.want, scheduler.PlanDeletion(in)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
