package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/test/framework/controlplane"
)

// The users with all rights. The audit policy names the first two.
const (
	adminUser        = "admin"
	controlPlaneUser = "control-plane"
	// LinkUser is the user of Cluster.LinkKubeconfig and Cluster.LinkConfig.
	LinkUser = "operator"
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
	routingFlag string
	// rebuilds counts how often the cluster has lost its storage.
	rebuilds    int
	apiServer   *Process
	controllers []*Process
}

func (c *Cluster) boot(ctx context.Context) (err error) {
	if err := c.connect(); err != nil {
		return err
	}
	if c.routingFlag, err = c.serviceRoutingFlag(); err != nil {
		return err
	}
	return c.start(ctx)
}

// Rebuild replaces the cluster by a new, empty one at the same address.
func (c *Cluster) Rebuild(ctx context.Context) error {
	c.StopControllers()
	c.StopAPIServer()
	c.rebuilds++
	return c.start(ctx)
}

func (c *Cluster) start(ctx context.Context) error {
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
	c.fleet.OnStop(c.Link.close)

	tokens, err := controlplane.WriteTokens(c.path("tokens.csv"),
		controlplane.Admin(adminUser), controlplane.Admin(controlPlaneUser), controlplane.Admin(LinkUser))
	if err != nil {
		return err
	}
	c.Config, c.Kubeconfig = c.fleet.credentials.Config(c.address, tokens[adminUser]), c.path("admin.kubeconfig")
	c.LinkConfig, c.LinkKubeconfig = c.fleet.credentials.Config(linkAddress, tokens[LinkUser]), c.path("link.kubeconfig")
	if err := errors.Join(
		c.writeKubeconfig(c.Kubeconfig, c.Config),
		c.writeKubeconfig(c.LinkKubeconfig, c.LinkConfig),
		c.writeKubeconfig(c.path(controlPlaneKubeconfig), c.fleet.credentials.Config(c.address, tokens[controlPlaneUser])),
	); err != nil {
		return err
	}
	c.Client, c.Clientset, err = controlplane.NewClients(c.Config)
	return err
}

func (c *Cluster) writeKubeconfig(path string, config *rest.Config) error {
	return controlplane.WriteKubeconfig(path, c.Name, config)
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
	return path, c.writeKubeconfig(path, c.fleet.credentials.Config(c.Link.address, request.Status.Token))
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
	return controlplane.RunKubectl(c.fleet.Group, c.Name, cmd, input)
}

func (c *Cluster) path(name string) string {
	return c.fleet.Path(c.Name + "-" + name)
}
