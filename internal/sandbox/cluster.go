package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	shoalv1 "shoal.dev/shoal/pkg/apis/v1"
)

// Cluster is one control plane. Its methods that stop and start programs must not be called concurrently.
type Cluster struct {
	Name string

	// Config, Kubeconfig (a path), Client and Clientset have all rights and no rate limit, and bypass Link.
	// Client knows the built-in kinds, CustomResourceDefinitions and shoal.dev/v1, and caches nothing.
	Config     *rest.Config
	Kubeconfig string
	Client     client.WithWatch
	Clientset  kubernetes.Interface

	// LinkConfig and LinkKubeconfig (a path) have all rights as LinkUser, and pass through Link.
	LinkConfig     *rest.Config
	LinkKubeconfig string
	Link           *Link

	fleet       *Fleet
	options     ClusterOptions
	runsPods    bool
	address     string
	apiServer   *Process
	controllers []*Process
}

func (c *Cluster) boot(ctx context.Context) (err error) {
	if err := c.connect(); err != nil {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	for i := range c.options.Nodes {
		if err := c.AddNode(ctx, Node{Name: fmt.Sprintf("%s-%d", c.Name, i), CPU: c.options.NodeCPU}); err != nil {
			return err
		}
	}
	if c.options.APIOnly {
		return nil
	}
	if c.runsPods {
		if err := c.provideStorage(ctx); err != nil {
			return err
		}
	}
	if err := c.StartControllers(); err != nil {
		return err
	}
	return c.awaitControllers(ctx)
}

// connect makes the cluster's addresses, credentials and clients.
func (c *Cluster) connect() (err error) {
	if c.address, err = c.fleet.FreeAddress(); err != nil {
		return err
	}
	linkAddress, err := c.fleet.FreeAddress()
	if err != nil {
		return err
	}
	if c.Link, err = newLink(linkAddress, c.address); err != nil {
		return err
	}
	c.fleet.onStop(c.Link.close)

	tokens, err := writeTokens(c.path("tokens.csv"))
	if err != nil {
		return err
	}
	c.Config, c.Kubeconfig = c.restConfig(c.address, tokens[adminUser]), c.path("admin.kubeconfig")
	c.LinkConfig, c.LinkKubeconfig = c.restConfig(linkAddress, tokens[LinkUser]), c.path("link.kubeconfig")
	scheme := runtime.NewScheme()
	if err := errors.Join(
		c.writeKubeconfig(c.Kubeconfig, c.Config),
		c.writeKubeconfig(c.LinkKubeconfig, c.LinkConfig),
		c.writeKubeconfig(c.path(controlPlaneKubeconfig), c.restConfig(c.address, tokens[controlPlaneUser])),
		clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), shoalv1.AddToScheme(scheme),
	); err != nil {
		return err
	}
	if c.Clientset, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: scheme, Log: klog.Background()})
	return err
}

func (c *Cluster) restConfig(address, token string) *rest.Config {
	return &rest.Config{
		Host:            "https://" + address,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.fleet.credentials.certificate},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

func (c *Cluster) writeKubeconfig(path string, config *rest.Config) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{c.Name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{c.Name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{c.Name: {Cluster: c.Name, AuthInfo: c.Name}},
		CurrentContext: c.Name,
	}, path)
}

// ServiceAccountKubeconfig returns the path of a kubeconfig that signs in as an existing service account, through
// Link. Unlike LinkUser, that account is subject to RBAC and to priority and fairness.
func (c *Cluster) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	lifetime := int64((30 * 24 * time.Hour).Seconds())
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: &lifetime}}
	request, err := c.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("requesting a token in %s: %w", c.Name, err)
	}
	path := c.path(namespace + "." + name + ".kubeconfig")
	return path, c.writeKubeconfig(path, c.restConfig(c.Link.address, request.Status.Token))
}

// KubectlPath is the kubectl that fits the fleet's version.
func (f *Fleet) KubectlPath() string { return f.programs.Kubectl }

// Kubectl runs kubectl as the administrator, and returns its standard output. An error quotes its standard error.
func (c *Cluster) Kubectl(args ...string) (string, error) {
	return c.KubectlWithInput("", args...)
}

// KubectlWithInput is Kubectl with text on standard input, as for "apply -f -".
func (c *Cluster) KubectlWithInput(input string, args ...string) (string, error) {
	flags := []string{"--kubeconfig=" + c.Kubeconfig, "--cache-dir=" + c.path("kubectl-cache")}
	cmd := exec.Command(c.fleet.programs.Kubectl, append(flags, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	process, err := c.fleet.RunCommand("kubectl", cmd)
	if err != nil {
		return "", err
	}
	if err := process.Wait(); err != nil {
		return stdout.String(), fmt.Errorf("kubectl in %s: %w: %s", c.Name, err, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}

func (c *Cluster) path(name string) string {
	return c.fleet.path(c.Name + "-" + name)
}
