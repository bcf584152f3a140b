package membercluster

import (
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// memberState is what the controller keeps of one member.
type memberState struct {
	// clusterVersion is that of the MemberCluster that the fleet was given. Controller.mu guards it.
	clusterVersion string
	credentials    atomic.Pointer[credentials]
	deletions      deletionBatch
	// reportedAt is when the status was last written. Only the member's own reconcile uses it.
	reportedAt time.Time
}

// credentials are what one key of one version of a member's Secret holds.
type credentials struct {
	secret *corev1.Secret
	key    string
	// token is nil unless the kubeconfig has one that expires.
	token *token
}

// isCurrent is true when the state was last updated with these versions.
func (s *memberState) isCurrent(member *v1.MemberCluster, secret *corev1.Secret) bool {
	c := s.credentials.Load()
	return c != nil && c.secret.ResourceVersion == secret.ResourceVersion && s.clusterVersion == member.ResourceVersion
}

// update keeps the state of the token's renewal for as long as the token is the same. Config is nil for a bad Secret.
func (s *memberState) update(member *v1.MemberCluster, secret *corev1.Secret, config *rest.Config) {
	s.clusterVersion = member.ResourceVersion
	key := member.Spec.KubeconfigSecretRef.Key
	if c := s.credentials.Load(); c == nil || c.secret.ResourceVersion != secret.ResourceVersion || c.key != key {
		s.credentials.Store(&credentials{secret: secret, key: key, token: tokenOf(config)})
	}
}
