package command

import (
	"context"

	"github.com/spf13/cobra"

	"shoal.dev/shoal/federation"
)

// memberReading is how a command reads the members.
type memberReading struct{ federation.ObserveOptions }

func (m *memberReading) addFlags(cmd *cobra.Command) {
	addExecPluginsFlag(cmd, &m.AllowExecPlugins)
}

func addExecPluginsFlag(cmd *cobra.Command, allowed *[]string) {
	cmd.Flags().StringSliceVar(allowed, "allow-exec-plugins", nil, "Commands that a member's kubeconfig may run for credentials")
}

// start reads the members, and follows them until ctx ends.
func (m *memberReading) start(ctx context.Context, env *environment) (*federation.Observer, error) {
	config, err := env.restConfig()
	if err != nil {
		return nil, err
	}
	return federation.Observe(ctx, config, m.ObserveOptions)
}
