package install_test

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
)

// oldServer stands in for a release of Kubernetes that the local fleet does not have. It only tells its version.
func oldServer() (address string, ca []byte) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"major": "1", "minor": "29", "gitVersion": "v1.29.9"}`)
	}))
	DeferCleanup(server.Close)
	return server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

// otherCA returns a certificate authority that signed nothing in the fleet.
func otherCA() []byte {
	_, ca := oldServer()
	return ca
}
