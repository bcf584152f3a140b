package membercluster

import (
	"encoding/base64"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// secretWithToken holds, under the key "good", a kubeconfig whose token expires.
func secretWithToken(version string) *corev1.Secret {
	claims := base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"system:serviceaccount:shoal-system:shoal","iat":1000,"exp":2000}`))
	kubeconfig := `{apiVersion: v1, kind: Config, contexts: [{name: c, context: {cluster: c, user: u}}],
clusters: [{name: c, cluster: {server: "https://127.0.0.1:6443"}}], users: [{name: u, user: {token: e30.` + claims + `.x}}]}`
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "east", ResourceVersion: version},
		Data:       map[string][]byte{"good": []byte(kubeconfig)},
	}
}

func TestTheTokenFollowsTheSecretAndItsKey(t *testing.T) {
	state := &memberState{}
	tokenAt := func(clusterVersion, key, secretVersion string) *token {
		cluster, secret := &v1.MemberCluster{}, secretWithToken(secretVersion)
		cluster.ResourceVersion = clusterVersion
		cluster.Spec.KubeconfigSecretRef = v1.SecretKeyRef{Name: secret.Name, Key: key}
		if !state.isCurrent(cluster, secret) {
			config, _ := ConfigOf(cluster, secret, nil)
			state.update(cluster, secret, config)
		}
		return state.credentials.Load().token
	}

	if tokenAt("1", "wrong", "1") != nil {
		t.Fatal("a key that the Secret lacks has a token")
	}
	first := tokenAt("2", "good", "1")
	if first == nil {
		t.Fatal("the token is not tracked, and so never renewed, after the key was corrected")
	}
	if tokenAt("3", "good", "1") != first {
		t.Error("another change of the MemberCluster forgot the state of the renewal")
	}
	if next := tokenAt("3", "good", "2"); next == nil || next == first {
		t.Error("a changed Secret was not read again")
	}
}
