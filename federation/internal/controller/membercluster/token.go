package membercluster

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/cluster/credential"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	renewTimeout = 5 * time.Second
	renewRetry   = 30 * time.Second
)

// token is a member's expiring token. Only that member's reconciliation changes it.
type token struct {
	credential.TokenInfo
	retryAt time.Time
	failure error
	// replaced is true from a renewal until the new Secret has been seen.
	replaced bool
}

func tokenOf(config *rest.Config) *token {
	if config == nil {
		return nil
	}
	if info, ok := credential.Token(config); ok {
		return &token{TokenInfo: info}
	}
	return nil
}

// renewable is true for the account that 'shoal join' created. Shoal never requests a token for any other account.
func (t *token) renewable() bool { return t.Namespace == v1.SystemNamespace }

// TokenExpiries returns when the token of each member that has one expires.
func (c *Controller) TokenExpiries() map[string]time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	expiries := map[string]time.Time{}
	for name, state := range c.states {
		if t := state.credentials.Load().token; t != nil {
			expiries[name] = t.ExpiresAt
		}
	}
	return expiries
}

func (c *Controller) renewToken(ctx context.Context, view cluster.View, creds *credentials) {
	t, now := creds.token, time.Now()
	if t == nil || !t.renewable() || now.Before(t.RenewAt()) || now.Before(t.retryAt) {
		return
	}
	member := view.Client()
	if member == nil {
		return
	}
	t.retryAt = now.Add(renewRetry)
	t.failure = c.replaceToken(ctx, member, creds)
	if t.failure != nil {
		log.FromContext(ctx).Error(t.failure, "Could not renew the member's token", "expires", t.ExpiresAt)
		return
	}
	t.replaced = true
	log.FromContext(ctx).Info("Renewed the member's token")
}

// replaceToken stores a new token from the member in the Secret, unless that has changed meanwhile.
func (c *Controller) replaceToken(ctx context.Context, member kubernetes.Interface, creds *credentials) error {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	kubeconfig, err := credential.Renew(ctx, member, creds.secret.Data[creds.key])
	if err != nil {
		return err
	}
	secret := creds.secret.DeepCopy()
	secret.Data[creds.key] = kubeconfig
	return c.client.Update(ctx, secret)
}

// condition names no time while the token is fresh, so that a renewal causes no status update.
func (t *token) condition() metav1.Condition {
	if t.replaced || time.Now().Before(t.WarnAt()) {
		return metav1.Condition{Type: v1.ConditionCredentialsFresh, Status: metav1.ConditionTrue, Reason: "Fresh"}
	}
	cause := "the member could not be asked for a new one"
	if !t.renewable() {
		cause = "only tokens from shoal join renew themselves"
	} else if t.failure != nil {
		cause = "renewing it failed: " + t.failure.Error()
	}
	return metav1.Condition{Type: v1.ConditionCredentialsFresh, Status: metav1.ConditionFalse, Reason: "Expiring",
		Message: fmt.Sprintf("the token expires at %s, and %s; run shoal join again", t.ExpiresAt.UTC().Format(time.RFC3339), cause)}
}
