package membercluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/cluster/credential"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// ReadSecret returns the member's Secret, which is empty if there is none.
func ReadSecret(ctx context.Context, host client.Reader, member *v1.MemberCluster) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	key := types.NamespacedName{Namespace: v1.SystemNamespace, Name: member.Spec.KubeconfigSecretRef.Name}
	return secret, client.IgnoreNotFound(host.Get(ctx, key, secret))
}

// ConfigOf returns the member's client configuration. The error says what is wrong with its spec or its Secret.
func ConfigOf(member *v1.MemberCluster, secret *corev1.Secret, allowedExec []string) (*rest.Config, error) {
	if why := kinds.WhyInvalid(member); why != "" {
		return nil, fmt.Errorf("%s; correct the MemberCluster", why)
	}
	ref := member.Spec.KubeconfigSecretRef
	where := fmt.Sprintf("Secret %s/%s", v1.SystemNamespace, ref.Name)
	if secret.Name == "" {
		return nil, fmt.Errorf("%s does not exist; run shoal join again", where)
	}
	kubeconfig, ok := secret.Data[ref.Key]
	if !ok {
		return nil, fmt.Errorf("%s has no key %q; add it, or set spec.kubeconfigSecretRef.key", where, ref.Key)
	}
	config, err := credential.Parse(kubeconfig, allowedExec)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	return config, nil
}
