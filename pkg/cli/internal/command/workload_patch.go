package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/ownership"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/rollout"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

// patchOptions holds the flags of a command that patches a workload.
type patchOptions struct {
	dryRun dryRunMode
	output outputFormat
}

func (o *patchOptions) addFlags(cmd *cobra.Command) {
	o.dryRun.addFlag(cmd, "Change nothing: client only works the change out, and server has the host check it too")
	o.output.addFlag(cmd, "name")
}

// apply patches the workload and prints the result. done is the verb to print, such as "paused".
func (o *patchOptions) apply(ctx context.Context, env *environment, w v1.Workload, patch rollout.Patch, done string) error {
	w, err := o.send(ctx, env, w, patch)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s.%s/%s", strings.ToLower(w.WorkloadKind()), v1.GroupVersion.Group, w.GetName())
	switch {
	case o.output.isData():
		w.SetManagedFields(nil)
		w.GetObjectKind().SetGroupVersionKind(v1.GroupVersion.WithKind(w.WorkloadKind()))
		return o.output.encode(env.Out, w)
	case o.output.name == "name":
		env.printf("%s\n", name)
	default:
		env.printf("%s %s%s\n", name, done, o.dryRun.suffix())
	}
	return nil
}

func (o *patchOptions) send(ctx context.Context, env *environment, w v1.Workload, patch rollout.Patch) (v1.Workload, error) {
	if patch.Empty() {
		return w, nil
	}
	if o.dryRun == dryRunClient {
		return patch.Apply(w)
	}
	host, err := env.client()
	if err != nil {
		return nil, err
	}
	options := []client.PatchOption{client.FieldOwner("shoal-cli")}
	if o.dryRun == dryRunServer {
		options = append(options, client.DryRunAll)
	}
	return w, host.Patch(ctx, w, client.RawPatch(patch.Type, patch.Data), options...)
}

// patchCommand builds a command that only patches a workload.
func patchCommand(env *environment, cmd *cobra.Command, done string, patchFor func(v1.Workload) (rollout.Patch, error)) *cobra.Command {
	var edit patchOptions
	edit.addFlags(cmd)
	return workloadCommand(env, cmd, func(ctx context.Context, w v1.Workload) error {
		patch, err := patchFor(w)
		if err != nil {
			return err
		}
		return edit.apply(ctx, env, w, patch, done)
	})
}

// warnIfRolloutBlocked warns when a changed template will not reach the members.
func warnIfRolloutBlocked(env *environment, w v1.Workload) {
	switch spec := w.WorkloadSpec(); {
	case ownership.IsFrozen(w):
		env.warnf("%s is frozen, so no member changes until 'shoal adopt'", status.Ref(w))
	case spec.Suspend:
		env.warnf("%s is suspended, so no member changes until spec.suspend is false", status.Ref(w))
	case spec.Paused:
		env.warnf("%s is paused, so no member changes until 'shoal rollout resume'", status.Ref(w))
	}
}
