package command

import (
	"strings"

	"github.com/spf13/cobra"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/pkg/cli/internal/rollout"
)

func newSetCommand(env *environment) *cobra.Command {
	return parentCommand(&cobra.Command{Use: "set", Short: "Change a workload's images"}, newSetImageCommand(env))
}

func newSetImageCommand(env *environment) *cobra.Command {
	var edit patchOptions
	cmd := &cobra.Command{
		Use:   "image WORKLOAD CONTAINER=IMAGE...",
		Short: "Change the images in a workload's template",
		Long:  "Image changes containers and init containers, which starts a rollout. * stands for each that is not named.",
		Example: `  shoal set image web web=nginx:1.29 proxy=envoy:1.36
  shoal set image fsts/db '*=postgres:18' --dry-run -o yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch ref, pairs := workloadRef(args); {
			case ref == "" || strings.Contains(ref, "="):
				return missingArgError(cmd, "WORKLOAD")
			case len(pairs) == 0:
				return missingArgError(cmd, "CONTAINER=IMAGE")
			}
			return nil
		},
		ValidArgsFunction: env.completeWorkload,
		RunE: func(cmd *cobra.Command, args []string) error {
			ref, pairs := workloadRef(args)
			images, err := rollout.ParseImages(pairs)
			if err != nil {
				return err
			}
			w, err := env.workload(cmd.Context(), ref)
			if err != nil {
				return err
			}
			patch, err := images.Set(w)
			if err != nil {
				return err
			}
			if patch.Empty() {
				return edit.apply(cmd.Context(), env, w, patch, "unchanged")
			}
			if overrides := rollout.OverridesOfImages(w); len(overrides) > 0 {
				env.warnf("an image is also set by %s, which wins in its members", strings.Join(overrides, " and "))
			}
			if !kinds.Of(w).ReplacesPods {
				env.warnf("a %s does not replace its pods, so only new ones get the image", kinds.Of(w).NativeName)
			}
			warnIfRolloutBlocked(env, w)
			return edit.apply(cmd.Context(), env, w, patch, "image updated")
		},
	}
	edit.addFlags(cmd)
	return cmd
}
