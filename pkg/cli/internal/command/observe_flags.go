package command

import (
	"context"

	"github.com/spf13/cobra"

	"shoal.dev/shoal/federation"
)

// observeFlags holds the flags of a command that reads the members directly.
type observeFlags struct{ federation.ObserveOptions }

func (f *observeFlags) addFlags(cmd *cobra.Command) {
	addExecPluginsFlag(cmd, &f.AllowExecPlugins)
}

func addExecPluginsFlag(cmd *cobra.Command, allowed *[]string) {
	cmd.Flags().StringSliceVar(allowed, "allow-exec-plugins", nil, "Commands that a member's kubeconfig may run for credentials")
}

// start lists the members' objects, and watches them until ctx ends.
func (f *observeFlags) start(ctx context.Context, env *environment) (*federation.Observer, error) {
	config, err := env.restConfig()
	if err != nil {
		return nil, err
	}
	return federation.Observe(ctx, config, f.ObserveOptions)
}
