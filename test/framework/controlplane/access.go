// Package controlplane holds what the control planes of all test fleets have in common: credentials, flags, clients
// and the checks that they work.
package controlplane

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
	"shoal.dev/shoal/test/framework/process"
)

// NewClients returns clients that cache nothing. The first knows the built-in kinds, CustomResourceDefinitions and
// shoal.dev/v1.
func NewClients(config *rest.Config) (client.WithWatch, kubernetes.Interface, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), shoalv1.AddToScheme(scheme)); err != nil {
		return nil, nil, err
	}
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme, Log: klog.Background()})
	return c, clientset, err
}

// WriteKubeconfig writes config to a file, as a context with the cluster's name.
func WriteKubeconfig(path, cluster string, config *rest.Config) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{cluster: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{cluster: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{cluster: {Cluster: cluster, AuthInfo: cluster}},
		CurrentContext: cluster,
	}, path)
}

// CheckAPIServer returns an error until the API server is ready for use.
func CheckAPIServer(ctx context.Context, clientset kubernetes.Interface) error {
	if err := clientset.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
		return err
	}
	// The system namespaces are made in the background, and readiness does not wait for them.
	_, err := clientset.CoreV1().Namespaces().Get(ctx, corev1.NamespaceDefault, metav1.GetOptions{})
	return err
}

// CheckControllers returns an error until the controller manager has been seen to work.
func CheckControllers(ctx context.Context, clientset kubernetes.Interface) error {
	_, err := clientset.CoreV1().ServiceAccounts(metav1.NamespaceSystem).Get(ctx, "default", metav1.GetOptions{})
	return err
}

// RunKubectl runs a kubectl command for a cluster, and returns its standard output. An error quotes its standard error.
func RunKubectl(group *process.Group, cluster string, cmd *exec.Cmd, input string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	kubectl, err := group.RunCommand("kubectl", cmd)
	if err != nil {
		return "", err
	}
	if err := kubectl.Wait(); err != nil {
		return stdout.String(), fmt.Errorf("kubectl in %s: %w: %s", cluster, err, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}
