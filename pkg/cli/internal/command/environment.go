package command

import (
	"bufio"
	"context"
	"fmt"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds/reader"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/printer"
)

// environment is what all commands share: the streams, kubectl's flags and the host's client.
type environment struct {
	genericiooptions.IOStreams
	configFlags *genericclioptions.ConfigFlags
	// client returns the uncached client of the host. It makes no request.
	client func() (client.WithWatch, error)
}

func newEnvironment(streams genericiooptions.IOStreams) *environment {
	env := &environment{IOStreams: streams, configFlags: genericclioptions.NewConfigFlags(true)}
	// No command uses the discovery cache.
	env.configFlags.CacheDir = nil
	env.client = sync.OnceValues(func() (client.WithWatch, error) {
		config, err := env.restConfig()
		if err != nil {
			return nil, err
		}
		return newClient(config)
	})
	return env
}

// restConfig returns the host's configuration: from the flags, a kubeconfig, or the pod's service account.
func (e *environment) restConfig() (*rest.Config, error) {
	config, err := e.configFlags.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	// Without any configuration, kubectl's loader falls back to localhost:8080, and the error would then mislead.
	if config.Host == clientcmd.ClusterDefaults.Server && *e.configFlags.APIServer == "" {
		if raw, err := e.configFlags.ToRawKubeConfigLoader().RawConfig(); err == nil && raw.CurrentContext == "" &&
			*e.configFlags.Context == "" {
			return nil, errNoKubeconfig
		}
	}
	return e.withClientDefaults(config), nil
}

// withClientDefaults turns off client-side rate limiting, because the server has its own, and prints the server's
// warnings.
func (e *environment) withClientDefaults(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.UserAgent = "shoal/" + currentBuild().Version
	config.WarningHandler = rest.NewWarningWriter(e.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	return config
}

// namespace returns the value of --namespace, or else the context's namespace.
func (e *environment) namespace() (string, error) {
	namespace, _, err := e.configFlags.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

// clientAndNamespace returns the host's client and the command's namespace.
func (e *environment) clientAndNamespace() (client.WithWatch, string, error) {
	host, err := e.client()
	if err != nil {
		return nil, "", err
	}
	namespace, err := e.namespace()
	return host, namespace, err
}

// printf writes text to standard output. All text goes through it or warnf, which take out control characters.
func (e *environment) printf(format string, args ...any) {
	_, _ = fmt.Fprint(e.Out, printer.Lines(fmt.Sprintf(format, args...)))
}

// warnf writes one warning line to standard error.
func (e *environment) warnf(format string, args ...any) {
	_, _ = fmt.Fprintln(e.ErrOut, "Warning:", printer.Lines(fmt.Sprintf(format, args...)))
}

// scheme knows the built-in kinds, CRDs and Shoal's kinds.
var scheme = sync.OnceValue(func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(s))
	utilruntime.Must(apiextensionsv1.AddToScheme(s))
	utilruntime.Must(v1.AddToScheme(s))
	return s
})

func newClient(config *rest.Config) (client.WithWatch, error) {
	// Without a logger, controller-runtime prints a stack trace in a command that has run for half a minute.
	return reader.NewClient(config, client.Options{Scheme: scheme(), Log: klog.Background()})
}

// confirmed reads the answer to a yes-or-no question from standard input.
func (e *environment) confirmed(ctx context.Context) bool {
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(e.In).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
