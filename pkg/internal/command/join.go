package command

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"shoal.dev/shoal/pkg/internal/membership"
)

func newJoinCommand(env *environment) *cobra.Command {
	var (
		request membership.Request
		access  memberAccess
	)
	cmd := &cobra.Command{
		Use:   "join NAME --allow-namespaces N,... (--member-kubeconfig F | --member-context C)",
		Short: "Make a cluster a member, or change what Shoal may do there",
		Long: "Join uses your credentials, once, to give Shoal an account of its own in a cluster, and stores that account's\n" +
			"token and a MemberCluster on the host. It checks everything before it changes anything.\n\n" +
			"Run it again to change the namespaces, or to replace a token that has expired. Give all flags again: rights\n" +
			"that are not asked for are taken away. Labels, taints and the rest of the MemberCluster stay.",
		Example: `  shoal join east --member-context east --allow-namespaces shop

  shoal join west --member-kubeconfig west.yaml --allow-namespaces 'shop,team-*' \
    --labels topology.kubernetes.io/region=us-west`,
		Args:              exactArgs("NAME"),
		ValidArgsFunction: env.completeOneMember,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.Member, err = access.config(env); err != nil {
				return err
			} else if request.Member == nil {
				return errors.New("name the cluster to join with --member-kubeconfig or --member-context")
			}
			host, err := env.membershipHost()
			if err != nil {
				return err
			}
			request.Name = args[0]
			return host.Join(cmd.Context(), request)
		},
	}
	access.addFlags(cmd, env)
	flags := cmd.Flags()
	flags.StringSliceVar(&request.Namespaces, "allow-namespaces", nil,
		"The namespaces whose editors on the host may run pods in the member. * stands for any run of characters")
	flags.StringToStringVar(&request.Labels, "labels", nil, "Labels for the MemberCluster, as KEY=VALUE,...")
	flags.StringVar(&request.Server, "member-server", "", "The address at which the controller reaches the member, if not the one in its kubeconfig")
	flags.DurationVar(&request.TokenLifetime, "token-lifetime", membership.DefaultTokenLifetime,
		"How long each token lasts. The controller renews it after a seventh of that")
	flags.BoolVar(&request.AllowCheckpoints, "allow-checkpoints", false,
		"Let Migrations checkpoint containers. This grants nodes/proxy, which is control of every node")
	flags.BoolVar(&request.AllowLoopback, "allow-loopback", false, "Accept a loopback address, for a controller that runs outside a pod")
	return cmd
}

func (e *environment) membershipHost() (membership.Host, error) {
	config, err := e.restConfig()
	if err != nil {
		return membership.Host{}, err
	}
	host, err := e.client()
	return membership.Host{Client: host, Address: config.Host, Printf: e.printf, Warnf: e.warnf}, err
}

func (e *environment) completeOneMember(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return e.completeMembers(cmd, args, typed)
}

// memberAccess holds the flags that name the operator's own credentials for a member.
type memberAccess struct {
	kubeconfig, context string
}

func (m *memberAccess) addFlags(cmd *cobra.Command, env *environment) {
	cmd.Flags().StringVar(&m.kubeconfig, "member-kubeconfig", "", "A kubeconfig with an administrator's credentials for the member")
	cmd.Flags().StringVar(&m.context, "member-context", "", "The member's context, in --member-kubeconfig or else in the host's kubeconfig")
	_ = cmd.RegisterFlagCompletionFunc("member-context", func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		file, err := m.load(env)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return slices.Sorted(maps.Keys(file.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
}

func (m *memberAccess) load(env *environment) (*clientcmdapi.Config, error) {
	if m.kubeconfig == "" {
		file, err := env.configFlags.ToRawKubeConfigLoader().RawConfig()
		return &file, err
	}
	file, err := clientcmd.LoadFromFile(m.kubeconfig)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, fmt.Errorf("--member-kubeconfig: %w", err)
	} else if err != nil {
		// The decoder's error may quote a credential.
		return nil, fmt.Errorf("--member-kubeconfig: %s is not a kubeconfig", m.kubeconfig)
	}
	return file, clientcmd.ResolveLocalPaths(file)
}

// config returns nil if neither flag was given. It never falls back on another cluster, as kubectl's loader would.
func (m *memberAccess) config(env *environment) (*rest.Config, error) {
	if *m == (memberAccess{}) {
		return nil, nil
	}
	file, err := m.load(env)
	if err != nil {
		return nil, err
	}
	if m.context != "" {
		file.CurrentContext = m.context
	}
	contexts := strings.Join(slices.Sorted(maps.Keys(file.Contexts)), ", ")
	switch {
	case contexts == "":
		return nil, errors.New("the kubeconfig has no contexts\nName the member's with --member-kubeconfig")
	case file.CurrentContext == "":
		return nil, fmt.Errorf("the member's kubeconfig has no current context\nChoose one with --member-context: %s", contexts)
	case file.Contexts[file.CurrentContext] == nil:
		return nil, fmt.Errorf("there is no context %q\nChoose one with --member-context: %s", file.CurrentContext, contexts)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		// Not wrapped, or it would be explained as a fault in the host's.
		return nil, errors.New("the member's kubeconfig cannot be used: " + err.Error())
	}
	return env.tuned(config), nil
}
