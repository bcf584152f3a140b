package sandbox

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
)

// The users with all rights. The audit policy names the first two.
const (
	adminUser        = "admin"
	controlPlaneUser = "control-plane"
	// LinkUser is the user of Cluster.LinkKubeconfig and Cluster.LinkConfig.
	LinkUser = "operator"
)

const certificateName = "shoal-sandbox"

// credentials are shared by a fleet's clusters. One key serves TLS, signs tokens and identifies the aggregation layer.
type credentials struct {
	certificate       []byte
	certFile, keyFile string
}

func newCredentials(dir string) (*credentials, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: certificateName},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
		DNSNames:              []string{"localhost"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	c := &credentials{
		certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		certFile:    filepath.Join(dir, "tls.crt"),
		keyFile:     filepath.Join(dir, "tls.key"),
	}
	return c, errors.Join(
		os.WriteFile(c.certFile, c.certificate, 0o600),
		os.WriteFile(c.keyFile, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}), 0o600),
	)
}

// writeTokens makes a token for each user, and a file of them for one API server.
func writeTokens(path string) (map[string]string, error) {
	tokens := map[string]string{}
	var file []byte
	for _, user := range []string{adminUser, controlPlaneUser, LinkUser} {
		tokens[user] = rand.Text()
		file = fmt.Appendf(file, "%s,%s,%[2]s,system:masters\n", tokens[user], user)
	}
	return tokens, os.WriteFile(path, file, 0o600)
}
