package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/maintenance"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

func newFenceCommand(env *environment) *cobra.Command {
	var yes bool
	cmd := memberCommand(env, &cobra.Command{
		Use:   "fence MEMBER",
		Short: "Confirm that a member's nodes are off, so that replicas with data may move",
		Long: "Fence gives a member the taint " + v1.TaintFenced + ", which no workload can tolerate. With it you confirm that the\n" +
			"member's nodes are off, and stay off until Shoal has zeroed its StatefulSets, which it does on first contact.\n" +
			"Shoal then starts the member's ordinals elsewhere without seeing them stop. It moves no volume data.",
		Example: "  # After powering east's nodes off\n  shoal fence east",
	}, func(ctx context.Context, member *v1.MemberCluster) error {
		if !maintenance.Fence.On(member) {
			if err := confirmFence(ctx, env, member, yes); err != nil {
				return err
			}
		}
		return env.addTaint(ctx, member, maintenance.Fence)
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "Do not ask first")
	return cmd
}

func confirmFence(ctx context.Context, env *environment, member *v1.MemberCluster, yes bool) error {
	env.printf("You confirm that all nodes of %s are off, and stay off until Shoal has zeroed its StatefulSets.\n"+
		"Replicas with data then start elsewhere, without their volumes. If a node is still on, two pods can\n"+
		"hold one identity and corrupt its data.\n", member.Name)
	if ready := member.Status.ReadyNodes; ready > 0 && meta.IsStatusConditionTrue(member.Status.Conditions, v1.ConditionReady) {
		env.warnf("%s answers, and reports %s; 'shoal drain' is for a member that is alive", member.Name, util.Pluralize(ready, "Ready node"))
	}
	if yes {
		return nil
	}
	env.printf("Fence %s? [y/N] ", member.Name)
	if !env.confirmed(ctx) {
		env.printf("\n")
		return errors.New("nothing was changed; answer y, or give --yes")
	}
	return nil
}

func newUnfenceCommand(env *environment) *cobra.Command {
	return memberCommand(env, &cobra.Command{
		Use:   "unfence MEMBER",
		Short: "Let a fenced member take replicas again",
		Long: "Unfence removes the taint " + v1.TaintFenced + ". Bring the member's API server back first, with its nodes still\n" +
			"off, so that Shoal can zero its StatefulSets.",
	}, func(ctx context.Context, member *v1.MemberCluster) error {
		if maintenance.Fence.On(member) {
			warnIfStatefulSetsRemain(ctx, env, member.Name)
		}
		return env.removeTaint(ctx, member, maintenance.Fence)
	})
}

func warnIfStatefulSetsRemain(ctx context.Context, env *environment, member string) {
	var workloads []v1.Workload
	host, err := env.client()
	if err == nil {
		workloads, err = status.List(ctx, host, "")
	}
	if err != nil {
		env.warnf("cannot tell whether Shoal has zeroed the StatefulSets in %s: %v", member, err)
	} else if sets := maintenance.RunningStatefulSets(member, workloads); len(sets) > 0 {
		env.warnf("Shoal has not zeroed these sets in %s yet: %s\n"+
			"Keep its nodes off until 'shoal status' shows it Ready and without their replicas, or ordinals can run twice",
			member, util.JoinList(sets, 10))
	}
}
