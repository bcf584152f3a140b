package command

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/discovery"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/install"
	"shoal.dev/shoal/pkg/cli/internal/join"
)

var errNoImage = errors.New(`the controller needs an image, and none is published
Build one in a checkout, push it where the host can pull it, and name it:
  make image IMAGE=REGISTRY/shoal:TAG
  docker push REGISTRY/shoal:TAG
  shoal install --image REGISTRY/shoal:TAG
Or pass --no-controller, and run 'shoal controller' yourself`)

type installOptions struct {
	image        string
	noController bool
	// allowKinds is nil unless its flag was given.
	allowKinds []string
	dryRun     dryRunMode
}

func newInstallCommand(env *environment) *cobra.Command {
	var o installOptions
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install Shoal on the host, or upgrade it",
		Long: "Install applies the CRDs, the namespace shoal-system, the roles and the controller, and waits until the\n" +
			"kinds are served. Run it again, with a newer shoal and its image, to upgrade.",
		Example: `  shoal install --image registry.example.com/shoal:v1

  # Let workloads include further kinds. Give the same flag to 'shoal join'
  shoal install --allow-kinds ExternalSecret,HTTPRoute

  # Everything but the controller, which then runs on this machine
  shoal install --no-controller && shoal controller`,
		Args:              exactArgs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if strings.ContainsFunc(o.image, unicode.IsSpace) {
				return fmt.Errorf("--image %q has white space, so no node could pull it", o.image)
			}
			if o.noController && o.image != "" {
				return errors.New("--image is the controller's, so it cannot go with --no-controller")
			}
			switch o.dryRun {
			case dryRunClient:
				return o.print(cmd.Context(), env)
			case dryRunServer:
				return errors.New("install has no --dry-run=server\nPipe the output of --dry-run to 'kubectl diff -f -' to see what would change")
			}
			return o.install(cmd.Context(), env)
		},
	}
	cmd.Flags().StringVar(&o.image, "image", "", "The controller's image. An installed controller keeps its own if this is left out")
	cmd.Flags().BoolVar(&o.noController, "no-controller", false, "Leave the controller out, to run 'shoal controller' elsewhere")
	cmd.Flags().StringSliceVar(&o.allowKinds, "allow-kinds", nil,
		"Further kinds that workloads may include, such as ExternalSecret,Role. An installation keeps its own if this is left out")
	o.dryRun.addFlag(cmd, "Print the manifests, and contact the host only to look up --allow-kinds")
	return cmd
}

func (o installOptions) manifests(ctx context.Context, env *environment) ([]*unstructured.Unstructured, error) {
	objects, err := install.Manifests(o.image)
	if err != nil || o.allowKinds == nil {
		return objects, err
	}
	host, err := env.installHost()
	if err != nil {
		return nil, err
	}
	resources, err := install.ResolveKinds(ctx, host.Discovery, "host", o.allowKinds)
	return append(objects, install.KindsRole(resources)), err
}

func (o installOptions) print(ctx context.Context, env *environment) error {
	if o.image == "" && !o.noController {
		return errNoImage
	}
	objects, err := o.manifests(ctx, env)
	if err != nil {
		return err
	}
	var printer printers.YAMLPrinter
	for _, object := range objects {
		if err := printer.PrintObj(object, env.Out); err != nil {
			return err
		}
	}
	return nil
}

func (o installOptions) install(ctx context.Context, env *environment) error {
	host, err := env.installHost()
	if err != nil {
		return err
	}
	info, err := host.Discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return err
	}
	if err := join.CheckVersion("host", info.GitVersion); err != nil {
		return err
	}
	running, err := install.ControllerImage(ctx, host.Client)
	switch {
	case err != nil:
		return fmt.Errorf("%w\nInstalling takes a cluster administrator", err)
	case o.image != "":
	case running == "" && !o.noController:
		return errNoImage
	case running != "" && o.noController:
		env.warnf("the controller that is already installed stays as it is")
	case running != "":
		env.warnf("the controller keeps its image %s; pass --image to upgrade it", running)
		o.image = running
	}
	objects, err := o.manifests(ctx, env)
	if err != nil {
		return err
	}
	if err := host.Install(ctx, objects); err != nil {
		return err
	}
	if o.noController {
		env.printf("\nShoal is installed. Run 'shoal controller', and add members with 'shoal join'.\n")
	} else {
		env.printf("\nShoal is installed. Add members with 'shoal join'. To see the controller start:\n"+
			"  kubectl -n %s rollout status deployment/shoal\n", v1.SystemNamespace)
	}
	return nil
}

func (e *environment) installHost() (install.Host, error) {
	host := install.Host{Printf: e.printf, Warnf: e.warnf}
	config, err := e.restConfig()
	if err != nil {
		return host, err
	}
	if host.Discovery, err = discovery.NewDiscoveryClientForConfig(config); err != nil {
		return host, err
	}
	host.Client, err = e.client()
	return host, err
}
