package credential

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// minLifetime is the least that the TokenRequest API accepts.
const minLifetime = 10 * time.Minute

// TokenInfo is what a service account's token says of itself. The times are by the member's clock.
type TokenInfo struct {
	IssuedAt, ExpiresAt       time.Time
	Namespace, ServiceAccount string
}

func (t TokenInfo) lifetime() time.Duration { return t.ExpiresAt.Sub(t.IssuedAt) }

// Token describes the configuration's bearer token, if that is a service account's and expires. It does not verify it.
func Token(config *rest.Config) (TokenInfo, bool) {
	return parseToken(config.BearerToken)
}

func parseToken(token string) (TokenInfo, bool) {
	var claims jwt.RegisteredClaims
	// An unverifiable token has only an unknown signing algorithm, which does not matter here.
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err != nil && !errors.Is(err, jwt.ErrTokenUnverifiable) {
		return TokenInfo{}, false
	}
	if claims.IssuedAt == nil || claims.ExpiresAt == nil || claims.IssuedAt.Unix() <= 0 || !claims.ExpiresAt.After(claims.IssuedAt.Time) {
		return TokenInfo{}, false
	}
	account, isAccount := strings.CutPrefix(claims.Subject, "system:serviceaccount:")
	namespace, name, _ := strings.Cut(account, ":")
	if !isAccount || namespace == "" || name == "" {
		return TokenInfo{}, false
	}
	return TokenInfo{IssuedAt: claims.IssuedAt.Time, ExpiresAt: claims.ExpiresAt.Time, Namespace: namespace, ServiceAccount: name}, true
}

// RenewAt is when a seventh of the token's life has passed: a week's token is renewed daily. It is early because only
// a valid token can get the next one, so what is left is the longest outage that needs no new join.
func (t TokenInfo) RenewAt() time.Time {
	return t.IssuedAt.Add(t.lifetime() / 7)
}

// WarnAt is when half of the token's life has passed, by which time renewal has long been failing.
func (t TokenInfo) WarnAt() time.Time {
	return t.IssuedAt.Add(t.lifetime() / 2)
}

// Renew asks the member for a new token of the same account and lifetime, and returns the kubeconfig with that token.
// The old token stays valid until it expires.
func Renew(ctx context.Context, member kubernetes.Interface, kubeconfig []byte) ([]byte, error) {
	file, err := load(kubeconfig)
	if err != nil {
		return nil, err
	}
	user := currentUser(file)
	token, ok := parseToken(user.Token)
	if !ok {
		return nil, errors.New("the kubeconfig holds no expiring token of a service account; " + rejoin)
	}
	seconds := int64(max(token.lifetime(), minLifetime).Seconds())
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: &seconds}}
	issued, err := member.CoreV1().ServiceAccounts(token.Namespace).CreateToken(ctx, token.ServiceAccount, request, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("requesting a token: %w", err)
	}
	// A token that cannot be renewed in turn must not replace one that can.
	next, ok := parseToken(issued.Status.Token)
	if !ok || next.Namespace != token.Namespace || next.ServiceAccount != token.ServiceAccount {
		return nil, errors.New("the member answered with something other than an expiring token of the same account")
	}
	user.Token = issued.Status.Token
	return clientcmd.Write(*file)
}
