package join

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// probeTimeout bounds a request to an address that may well not answer.
const probeTimeout = 10 * time.Second

// endpoint is how the controller reaches a member. It holds no credential.
type endpoint struct {
	server, tlsServerName string
	ca                    []byte
	insecure              bool
}

// endpointOf takes only the address and the TLS settings from the administrator's configuration.
func endpointOf(adminConfig *rest.Config, server string) (endpoint, error) {
	address, err := url.Parse(server)
	if err != nil || address.Scheme != "https" || address.Hostname() == "" || address.User != nil || address.RawQuery != "" {
		return endpoint{}, errors.New("the member's address must have the form https://HOST[:PORT][/PATH], because Shoal sends a token there\n" +
			"Give such an address with --member-server")
	}
	anonymous := rest.AnonymousClientConfig(adminConfig)
	if err := rest.LoadTLSFiles(anonymous); err != nil {
		return endpoint{}, fmt.Errorf("reading the member's certificate authority: %w", err)
	}
	return endpoint{server: server, tlsServerName: anonymous.ServerName, ca: anonymous.CAData, insecure: anonymous.Insecure}, nil
}

func (e endpoint) config(token string) *rest.Config {
	return &rest.Config{
		Host:            e.server,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: e.ca, ServerName: e.tlsServerName, Insecure: e.insecure},
	}
}

func (e endpoint) kubeconfig(name, token string) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: e.server, TLSServerName: e.tlsServerName, CertificateAuthorityData: e.ca, InsecureSkipTLSVerify: e.insecure,
		}},
	})
}

// readKubeconfig reads only the fields that endpoint.kubeconfig writes. It ignores the rest, because a Secret could
// name an exec plugin to run on the operator's machine.
func readKubeconfig(content []byte) (_ endpoint, token string, ok bool) {
	file, err := clientcmd.Load(content)
	if err != nil || file.Contexts[file.CurrentContext] == nil {
		return endpoint{}, "", false
	}
	current := file.Contexts[file.CurrentContext]
	c, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
	if c == nil || user == nil {
		return endpoint{}, "", false
	}
	if address, err := url.Parse(c.Server); err != nil || address.Host == "" || address.User != nil {
		return endpoint{}, "", false
	}
	return endpoint{c.Server, c.TLSServerName, c.CertificateAuthorityData, c.InsecureSkipTLSVerify}, user.Token, user.Token != ""
}

// checkEndpoint tests the controller's address for the member, if that differs from the administrator's. No answer is
// only a warning, because the address may resolve only inside the host. An answer from another cluster is an error.
func (j *joiner) checkEndpoint(ctx context.Context) (reachable bool, err error) {
	if j.endpoint.server == j.Member.Host && j.Member.Proxy == nil {
		return true, nil
	}
	if j.Member.Proxy != nil {
		j.Warnf("the kubeconfig's proxy-url is not stored. If the controller needs a proxy, set HTTPS_PROXY on it")
	}
	config := rest.CopyConfig(j.Member)
	config.Host, config.Proxy = j.endpoint.server, nil
	direct, err := connect(config, probeTimeout)
	if err != nil {
		return false, err
	}
	id, err := direct.id(ctx)
	request, failedRequest := errors.AsType[*url.Error](err)
	switch {
	case failedRequest && !isUntrusted(err) && ctx.Err() == nil:
		j.Warnf("%s does not answer from here (%v), so only 'shoal status' can show whether the controller reaches it", config.Host, request.Err)
		return false, nil
	case err != nil:
		return false, &memberError{causeOf(direct.wrapError(err)), "Check that --member-server names this member, by a name in its certificate"}
	case id != j.memberID:
		return false, fmt.Errorf("%s is another cluster than %s\nCheck --member-server", config.Host, j.Member.Host)
	}
	return true, nil
}
