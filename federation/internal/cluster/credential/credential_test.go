package credential

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
)

// canary stands wherever a kubeconfig has free text, and must reach no error.
const canary = "s3cret"

func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: s3cret,
contexts: [{name: s3cret, context: {cluster: s3cret, user: s3cret}}],
clusters: [{name: s3cret, cluster: {%s}}], users: [{name: s3cret, user: {%s}}]}`, cluster, user)
}

const server = `server: "https://127.0.0.1:6443"`

func plugin(fields string) string {
	return kubeconfig(server, "exec: {apiVersion: client.authentication.k8s.io/v1beta1, "+fields+"}")
}

func TestParseRefuses(t *testing.T) {
	allowed := []string{"", "kubelogin", "aws eks get-token"}
	good := kubeconfig(server, "token: s3cret")
	for name, test := range map[string]struct{ kubeconfig, want string }{
		"empty":               {"", "empty"},
		"not YAML":            {"s3cret: [", "not a kubeconfig"},
		"another kind":        {"{apiVersion: s3cret, kind: s3cret}", "not a kubeconfig"},
		"encoded twice":       {base64.StdEncoding.EncodeToString([]byte(good)), "base64"},
		"unknown context":     {strings.Replace(good, "current-context: s3cret", "current-context: s3cret2", 1), "current-context"},
		"unknown cluster":     {strings.Replace(good, "cluster: s3cret", "cluster: s3cret2", 1), "a cluster that it lacks"},
		"unknown user":        {strings.Replace(good, "user: s3cret", "user: s3cret2", 1), "a user that it lacks"},
		"no server":           {kubeconfig("", "token: s3cret"), "not a URL"},
		"password in server":  {kubeconfig(`server: "https://me:s3cret@127.0.0.1"`, ""), "holds a user"},
		"bad proxy":           {kubeconfig(server+`, proxy-url: "ftp://s3cret"`, ""), "proxy-url"},
		"bad CA":              {kubeconfig(server+", certificate-authority-data: czNjcmV0", ""), "certificates"},
		"CA file":             {kubeconfig(server+", certificate-authority: s3cret", ""), "file in certificate-authority"},
		"certificate file":    {kubeconfig(server, "client-certificate: s3cret"), "file in client-certificate"},
		"key file":            {kubeconfig(server, "client-key: s3cret"), "file in client-key"},
		"token file":          {kubeconfig(server, "tokenFile: s3cret"), "file in tokenFile"},
		"file of another":     {strings.Replace(good, "users: [", "users: [{name: b, user: {tokenFile: s3cret}}, ", 1), "tokenFile"},
		"auth provider":       {kubeconfig(server, "auth-provider: {name: s3cret}"), "auth-provider"},
		"unlisted command":    {plugin("command: s3cret"), "--allow-exec-plugins"},
		"no command":          {plugin(`command: ""`), "--allow-exec-plugins"},
		"same name elsewhere": {plugin("command: ./s3cret/kubelogin"), "--allow-exec-plugins"},
		"other arguments":     {plugin("command: aws, args: [s3, ls, s3cret]"), "--allow-exec-plugins"},
		"too few arguments":   {plugin("command: aws, args: [eks]"), "--allow-exec-plugins"},
		"environment":         {plugin("command: kubelogin, env: [{name: LD_PRELOAD, value: s3cret}]"), "sets env"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse([]byte(test.kubeconfig), allowed)
			if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), canary) {
				t.Errorf("got %v, want an error with %q that quotes nothing", err, test.want)
			}
		})
	}
}

func TestParseAccepts(t *testing.T) {
	type parsed struct {
		Host, Token, Command string
		QPS                  float32
	}
	good := kubeconfig(server, "token: s3cret")
	for name, test := range map[string]struct{ kubeconfig, token, command string }{
		"token":          {kubeconfig: good, token: canary},
		"single context": {kubeconfig: strings.Replace(good, "current-context: s3cret,", "", 1), token: canary},
		"listed command": {kubeconfig: plugin("command: kubelogin, args: [get-token]"), command: "kubelogin"},
		"listed words": {
			kubeconfig: plugin("command: aws, args: [eks, get-token, --cluster-name, a], env: [{name: AWS_PROFILE, value: a}]"),
			command:    "aws",
		},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := Parse([]byte(test.kubeconfig), []string{"kubelogin", "aws eks get-token"})
			if err != nil {
				t.Fatal(err)
			}
			got := parsed{Host: config.Host, Token: config.BearerToken, QPS: config.QPS}
			if config.ExecProvider != nil {
				got.Command = config.ExecProvider.Command
			}
			if diff := cmp.Diff(parsed{"https://127.0.0.1:6443", test.token, test.command, -1}, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestToken(t *testing.T) {
	jwt := func(claims string) string {
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	}
	for name, test := range map[string]struct {
		token string
		want  TokenInfo
	}{
		"expiring": {
			jwt(`{"sub": "system:serviceaccount:shoal-system:a", "iat": 100, "exp": 700}`),
			TokenInfo{time.Unix(100, 0), time.Unix(700, 0), "shoal-system", "a"},
		},
		"lasting":    {token: jwt(`{"sub": "system:serviceaccount:shoal-system:a"}`)},
		"a person's": {token: jwt(`{"sub": "oidc:me", "iat": 100, "exp": 700}`)},
		"not JSON":   {token: jwt("[")},
		"opaque":     {token: canary},
		"none":       {},
	} {
		t.Run(name, func(t *testing.T) {
			got, ok := Token(&rest.Config{BearerToken: test.token})
			if diff := cmp.Diff(test.want, got); diff != "" || ok != (test.want != TokenInfo{}) {
				t.Errorf("ok is %v\n%s", ok, diff)
			}
		})
	}
}

func TestAWeeksTokenIsRenewedDailyAndWarnsAtHalf(t *testing.T) {
	issued := time.Unix(1e9, 0)
	token := TokenInfo{IssuedAt: issued, ExpiresAt: issued.Add(7 * 24 * time.Hour)}
	got := []time.Duration{token.RenewAt().Sub(issued), token.WarnAt().Sub(issued)}
	if diff := cmp.Diff([]time.Duration{24 * time.Hour, 84 * time.Hour}, got); diff != "" {
		t.Error(diff)
	}
}
