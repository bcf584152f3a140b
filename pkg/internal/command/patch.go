package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/internal/rollout"
)

// dryRunMode is the value of --dry-run, as kubectl has it.
type dryRunMode string

const (
	dryRunNone   dryRunMode = ""
	dryRunClient dryRunMode = "client"
	dryRunServer dryRunMode = "server"
)

func (m *dryRunMode) addFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().VarPF(m, "dry-run", "", usage).NoOptDefVal = string(dryRunClient)
	_ = cmd.RegisterFlagCompletionFunc("dry-run", cobra.FixedCompletions([]string{"none", "client", "server"}, cobra.ShellCompDirectiveNoFileComp))
}

func (m *dryRunMode) String() string { return string(*m) }

func (m *dryRunMode) Type() string { return "string" }

func (m *dryRunMode) Set(value string) error {
	mode, known := map[string]dryRunMode{"none": dryRunNone, "false": dryRunNone, "true": dryRunClient, "client": dryRunClient,
		"server": dryRunServer}[value]
	if !known {
		return errors.New("must be none, client or server")
	}
	*m = mode
	return nil
}

// workloadEdit is how a command that changes a workload does so, and reports it.
type workloadEdit struct {
	dryRun dryRunMode
	output outputFormat
}

func (o *workloadEdit) addFlags(cmd *cobra.Command) {
	o.dryRun.addFlag(cmd, "Change nothing: client only works the change out, and server has the host check it too")
	o.output.addFlag(cmd, "name")
}

// apply patches the workload, and says that it was, in the words given.
func (o *workloadEdit) apply(ctx context.Context, env *environment, w v1.Workload, patch rollout.Patch, done string) error {
	w, err := o.patched(ctx, env, w, patch)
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
		env.printf("%s %s%s\n", name, done, map[dryRunMode]string{dryRunClient: " (dry run)", dryRunServer: " (server dry run)"}[o.dryRun])
	}
	return nil
}

func (o *workloadEdit) patched(ctx context.Context, env *environment, w v1.Workload, patch rollout.Patch) (v1.Workload, error) {
	if len(patch.Data) == 0 {
		return w, nil
	}
	if o.dryRun == dryRunClient {
		return patchLocally(w, patch)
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

func patchLocally(w v1.Workload, patch rollout.Patch) (v1.Workload, error) {
	data, err := json.Marshal(w)
	if err != nil {
		return nil, err
	}
	if patch.Type == types.MergePatchType {
		data, err = jsonpatch.MergePatch(data, patch.Data)
	} else if operations, undecoded := jsonpatch.DecodePatch(patch.Data); undecoded != nil {
		err = undecoded
	} else {
		data, err = operations.Apply(data)
	}
	if err != nil {
		return nil, err
	}
	result, err := scheme().New(v1.GroupVersion.WithKind(w.WorkloadKind()))
	if err != nil {
		return nil, err
	}
	return result.(v1.Workload), json.Unmarshal(data, result)
}

// workloadCommand completes a command that acts on one workload.
func workloadCommand(env *environment, cmd *cobra.Command, run func(context.Context, v1.Workload) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = workloadArg, env.completeWorkload
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, _ := workloadRef(args)
		w, err := env.workload(cmd.Context(), ref)
		if err != nil {
			return err
		}
		return run(cmd.Context(), w)
	}
	return cmd
}
