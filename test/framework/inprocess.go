package framework

import (
	"context"
	"errors"
	"io/fs"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/config"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework/sandbox"
)

// These prepare a host for a test that runs a part of the controller in its own process, and so builds no shoal.

// InstallCRDs returns once the host serves Shoal's kinds.
func InstallCRDs(host *sandbox.Cluster) error {
	names, err := fs.Glob(config.Manifests, "crd/*.yaml")
	if err != nil {
		return err
	}
	var all []byte
	for _, name := range names {
		crd, err := config.Manifests.ReadFile(name)
		if err != nil {
			return err
		}
		all = append(all, crd...)
	}
	if _, err := host.KubectlWithInput(string(all), "create", "-f", "-"); err != nil {
		return err
	}
	_, err = host.Kubectl("wait", "crd", "--all", "--for=jsonpath={.status.conditions[?(@.type==\"Established\")].status}=True", "--timeout=1m")
	return err
}

// JoinAsAdministrator gives the host a MemberCluster for all namespaces, which has all rights through the member's link.
func JoinAsAdministrator(ctx context.Context, host, member *sandbox.Cluster) error {
	kubeconfig, err := os.ReadFile(member.LinkKubeconfig)
	if err != nil {
		return err
	}
	joined := &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: member.Name}}
	joined.Spec.KubeconfigSecretRef.Name, joined.Spec.AllowedNamespaces = member.Name, []string{"*"}
	return errors.Join(
		client.IgnoreAlreadyExists(host.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1.SystemNamespace}})),
		host.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: member.Name},
			Data: map[string][]byte{"kubeconfig": kubeconfig}}),
		host.Client.Create(ctx, joined))
}
