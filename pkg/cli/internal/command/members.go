package command

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

// completionTimeout keeps an unreachable host from blocking the shell.
const completionTimeout = 3 * time.Second

// members returns the MemberClusters, sorted by name.
func (e *environment) members(ctx context.Context) ([]v1.MemberCluster, error) {
	host, err := e.client()
	if err != nil {
		return nil, err
	}
	return status.ListMembers(ctx, host)
}

// member returns one MemberCluster, or an error that lists those that exist.
func (e *environment) member(ctx context.Context, name string) (*v1.MemberCluster, error) {
	members, err := e.members(ctx)
	if err != nil {
		return nil, err
	}
	return status.FindMember(members, name)
}

// completeMembers offers the names of members, for an argument or a flag, also after a comma.
func (e *environment) completeMembers(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	members, _ := e.members(ctx)
	listed := typed[:strings.LastIndex(typed, ",")+1]
	taken := append(strings.Split(listed, ","), args...)
	var names []cobra.Completion
	for i := range members {
		if name := members[i].Name; strings.HasPrefix(listed+name, typed) && !slices.Contains(taken, name) {
			names = append(names, listed+name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// memberCommand adds the argument, its completion and the lookup to a command that acts on one member.
func memberCommand(env *environment, cmd *cobra.Command, run func(context.Context, *v1.MemberCluster) error) *cobra.Command {
	cmd.Args = exactArgs("MEMBER")
	cmd.ValidArgsFunction = env.completeOneMember
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		member, err := env.member(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return run(cmd.Context(), member)
	}
	return cmd
}

func (e *environment) completeOneMember(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return e.completeMembers(cmd, args, typed)
}
