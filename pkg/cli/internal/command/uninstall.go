package command

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/join"
)

func newUninstallCommand(env *environment) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Shoal from the host, and leave every pod running",
		Long: "Uninstall stops the controller, and deletes the CRDs with every workload, Migration and MemberCluster, the\n" +
			"roles, and Shoal's accounts in the members. The copies in the members keep running as ordinary objects.\n" +
			"They keep Shoal's marks, so that 'shoal adopt' can take them back after a new install.",
		Args:              exactArgs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return uninstall(cmd.Context(), env, yes) },
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "Do not ask first. Without a terminal nothing is asked")
	return cmd
}

func uninstall(ctx context.Context, env *environment, yes bool) error {
	host, err := env.installHost()
	if err != nil {
		return err
	}
	members, err := env.joinHost()
	if err != nil {
		return err
	}
	if !yes && printers.IsTerminal(env.In) {
		env.printf("Delete Shoal and all its objects from %s? Pods in the members keep running. [y/N] ", members.Address)
		if !env.confirmed(ctx) {
			return errors.New("nothing was changed")
		}
	}
	if err := host.Uninstall(ctx); err != nil {
		return err
	}
	if err := members.RemoveAccounts(ctx); err != nil {
		return err
	}
	accounts, err := join.Accounts(ctx, host.Client)
	if err != nil {
		return err
	}
	env.printf("\nNothing of Shoal's is installed on this host now. Pods in the members keep running.\n")
	if len(accounts) > 0 {
		env.printf("The namespace %s is kept: this cluster is a member, with the account %s.\n", v1.SystemNamespace, strings.Join(accounts, " and "))
	} else {
		env.printf("The namespace %s is left for you to delete, as it may hold objects of your own.\n", v1.SystemNamespace)
	}
	return nil
}
