package command

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/pkg/cli/internal/importer"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

func newImportCommand(env *environment) *cobra.Command {
	var (
		files  manifest.Files
		strict bool
	)
	cmd := &cobra.Command{
		Use:   "import -f FILE",
		Short: "Convert plain, KubeFed, Federation v1 and Karmada manifests to Shoal's",
		Long: "Convert Deployments, ReplicaSets and StatefulSets, with their KubeFed, Federation v1 or Karmada placement and\n" +
			"overrides, to Shoal's kinds, and write them to standard output. Other kinds pass through. No cluster is needed.\n\n" +
			"Whatever has no equivalent in Shoal, or will behave differently, gets a warning on standard error. After an error\n" +
			"nothing is written. Objects that name no namespace are matched with the others as if they were in that of -n,\n" +
			"or else in default.",
		Example: "  # Run a chart's workloads across the fleet\n" +
			"  helm template web ./chart | shoal import -f - | kubectl apply -f -\n\n" +
			"  # Convert a tree of KubeFed or Karmada manifests\n" +
			"  shoal import -R -f manifests > shoal.yaml",
		Args: exactArgs(),
		RunE: func(*cobra.Command, []string) error { return runImport(env, files, strict) },
	}
	files.AddFlags(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "Fail, and write nothing, if there is any warning")
	return cmd
}

func runImport(env *environment, files manifest.Files, strict bool) error {
	if len(files.Names) == 0 {
		return errors.New("-f is missing\nGive a file, a folder, or - for standard input")
	}
	docs, err := files.Read(env.In)
	if err != nil {
		return err
	}
	if len(docs) == 0 {
		return errors.New("the input holds no objects")
	}
	// The kubeconfig's namespace is not used, so that the same files give the same result everywhere.
	result, err := importer.Convert(docs, cmp.Or(*env.configFlags.Namespace, metav1.NamespaceDefault))
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		env.warnf("%s", warning)
	}
	if strict && len(result.Warnings) > 0 {
		return errors.New("nothing was written, because --strict allows no warning")
	}
	var out bytes.Buffer
	for _, object := range result.Objects {
		out.WriteString("---\n")
		if err := manifest.Write(&out, object); err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	_, err = out.WriteTo(env.Out)
	return err
}
