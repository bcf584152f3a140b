package command

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/helm"
	"shoal.dev/shoal/pkg/cli/internal/importer"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

func newHelmPluginCommand(env *environment) *cobra.Command {
	return parentCommand(&cobra.Command{
		Use:   "helm-plugin",
		Short: "Have Helm install each release as an application",
	}, newHelmInstallCommand(env), newHelmRenderCommand(env))
}

func newHelmInstallCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "install",
		Short: "Set up the post-renderer 'shoal' for Helm 4",
		Long: "Write a plugin to Helm's folder of plugins, which runs this program where it is now. Run it again if you move\n" +
			"the program. 'helm plugin uninstall shoal' removes the plugin.\n\n" +
			"Helm 3 needs no plugin; see 'shoal helm-plugin render --help'.",
		Example: `  shoal helm-plugin install
  helm install shop ./chart --post-renderer shoal --wait`,
		Args: exactArgs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			folder, err := helm.InstallPlugin(cmd.Context(), program)
			if err == nil {
				env.printf("Installed the plugin in %s\nGive '--post-renderer shoal' to each 'helm install' and 'helm upgrade'\n", folder)
			}
			return err
		},
	}
}

func newHelmRenderCommand(env *environment) *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Convert a release's manifests on standard input, as Helm's post-renderer",
		Long: "Helm runs this command. It converts as 'shoal import --application' does, and also has the release's hooks run\n" +
			"in a member. Give its flags with Helm's --post-renderer-args.\n\n" +
			"Helm 4 hides what a post-renderer prints. So warnings and errors go to the terminal, and to the file " + helm.LogFile + "\n" +
			"in the plugin's folder. 'shoal status application/NAME' shows the warnings too.\n\n" +
			"Helm 3 does not give hooks to a post-renderer, so there they run on the host, unless you give --no-hooks.",
		Example: `  # Helm 4, after 'shoal helm-plugin install'
  helm install shop ./chart --post-renderer shoal --post-renderer-args --placement=placement.yaml

  # Helm 3
  helm install shop ./chart --post-renderer shoal --post-renderer-args helm-plugin --post-renderer-args render`,
		Args: exactArgs(),
		RunE: func(*cobra.Command, []string) error { return o.renderRelease(env) },
	}
	o.addFlags(cmd, "The application's name. By default that of the release, if the chart's labels show it, or else that of the chart")
	return cmd
}

// longestImportWarnings keeps the annotation far below what an object's annotations may take together.
const longestImportWarnings = 32_000

func (o *importOptions) renderRelease(env *environment) error {
	docs, err := (&manifest.Files{Names: []string{"-"}}).Read(env.In)
	if err != nil {
		return err
	}
	if o.application = cmp.Or(o.application, importer.ReleaseName(docs)); o.application == "" {
		return errors.New("no label of the chart shows the release's name\nGive Helm: --post-renderer-args --application=NAME")
	}
	application, err := o.newApplication()
	if err != nil {
		return err
	}
	for _, doc := range docs {
		doc.Source = importer.TemplateOf(doc)
	}
	result, err := importer.Convert(docs, importer.Options{Application: application, HelmRelease: true,
		Namespace: cmp.Or(*env.configFlags.Namespace, importer.ReleaseNamespace(docs), metav1.NamespaceDefault)})
	if err != nil {
		return err
	}
	for _, object := range result.Objects {
		if object.GetKind() == v1.KindFleetApplication && len(result.Warnings) > 0 {
			warnings := util.Truncate(strings.Join(result.Warnings, "\n"), longestImportWarnings)
			object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{v1.AnnotationImportWarnings: warnings}))
		}
	}
	return o.write(env, result)
}
