package membercluster

import (
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// entry is what the roster knows of one member.
type entry struct {
	// clusterVersion is that of the MemberCluster that the fleet was given. Controller.mu guards it.
	clusterVersion string
	credentials    atomic.Pointer[credentials]
	graves         graves
	// reportedAt belongs to the member's own reconciliation.
	reportedAt time.Time
}

// credentials are what one key of one version of a member's Secret holds.
type credentials struct {
	secret *corev1.Secret
	key    string
	// token is nil unless the kubeconfig has one that expires.
	token *token
}

// current is true when the entry was last updated with these versions.
func (e *entry) current(cluster *v1.MemberCluster, secret *corev1.Secret) bool {
	c := e.credentials.Load()
	return c != nil && c.secret.ResourceVersion == secret.ResourceVersion && e.clusterVersion == cluster.ResourceVersion
}

// update keeps the state of the token's renewal for as long as the token is the same. Config is nil for a bad Secret.
func (e *entry) update(cluster *v1.MemberCluster, secret *corev1.Secret, config *rest.Config) {
	e.clusterVersion = cluster.ResourceVersion
	key := cluster.Spec.KubeconfigSecretRef.Key
	if c := e.credentials.Load(); c == nil || c.secret.ResourceVersion != secret.ResourceVersion || c.key != key {
		e.credentials.Store(&credentials{secret: secret, key: key, token: tokenOf(config)})
	}
}
