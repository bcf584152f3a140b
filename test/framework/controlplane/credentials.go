package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
)

const certificateName = "shoal-sandbox"

// Credentials are shared by a fleet's clusters. One key serves TLS, signs tokens, and identifies the API servers to
// kubelets and to aggregated APIs.
type Credentials struct {
	certificate       []byte
	CertFile, KeyFile string
}

// NewCredentials writes a key and a certificate into dir. The certificate is valid for loopback and for addresses.
func NewCredentials(dir string, addresses ...net.IP) (*Credentials, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: certificateName, Organization: []string{user.SystemPrivilegedGroup}},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
		DNSNames:              []string{"localhost", "kubernetes.default.svc"},
		IPAddresses:           append([]net.IP{net.IPv4(127, 0, 0, 1)}, addresses...),
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	c := &Credentials{
		certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		CertFile:    filepath.Join(dir, "tls.crt"),
		KeyFile:     filepath.Join(dir, "tls.key"),
	}
	return c, errors.Join(
		os.WriteFile(c.CertFile, c.certificate, 0o600),
		os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}), 0o600),
	)
}

// Config returns a client configuration with no rate limit, for the API server at host:port.
func (c *Credentials) Config(address, token string) *rest.Config {
	return &rest.Config{
		Host:            "https://" + address,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.certificate},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// User is a user of an API server, with its one group.
type User struct{ Name, Group string }

// Admin returns a user with all rights.
func Admin(name string) User { return User{Name: name, Group: user.SystemPrivilegedGroup} }

// WriteTokens writes the token file of one API server, and returns the tokens by user name.
func WriteTokens(path string, users ...User) (map[string]string, error) {
	tokens := map[string]string{}
	var file []byte
	for _, u := range users {
		tokens[u.Name] = rand.Text()
		file = fmt.Appendf(file, "%s,%s,%[2]s,%s\n", tokens[u.Name], u.Name, u.Group)
	}
	return tokens, os.WriteFile(path, file, 0o600)
}
