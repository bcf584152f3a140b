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
)

// memberKubeconfig holds the flags that name the operator's own credentials for a member.
type memberKubeconfig struct {
	path, context string
}

func (m *memberKubeconfig) addFlags(cmd *cobra.Command, env *environment) {
	cmd.Flags().StringVar(&m.path, "member-kubeconfig", "", "A kubeconfig with an administrator's credentials for the member")
	cmd.Flags().StringVar(&m.context, "member-context", "", "The member's context, in --member-kubeconfig or else in the host's kubeconfig")
	_ = cmd.RegisterFlagCompletionFunc("member-context", func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		file, err := m.load(env)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return slices.Sorted(maps.Keys(file.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
}

func (m *memberKubeconfig) load(env *environment) (*clientcmdapi.Config, error) {
	if m.path == "" {
		file, err := env.configFlags.ToRawKubeConfigLoader().RawConfig()
		return &file, err
	}
	file, err := clientcmd.LoadFromFile(m.path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, fmt.Errorf("--member-kubeconfig: %w", err)
	} else if err != nil {
		// The decoder's error may quote a credential.
		return nil, fmt.Errorf("--member-kubeconfig: %s is not a kubeconfig", m.path)
	}
	return file, clientcmd.ResolveLocalPaths(file)
}

// config returns nil if neither flag was given. It never falls back on another cluster, as kubectl's loader would.
func (m *memberKubeconfig) config(env *environment) (*rest.Config, error) {
	if *m == (memberKubeconfig{}) {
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
		// The error is not wrapped, because userMessage would report it as an error in the host's kubeconfig.
		return nil, errors.New("the member's kubeconfig cannot be used: " + err.Error())
	}
	return env.withClientDefaults(config), nil
}
