package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"
	upstreamTimeout   = 5 * time.Second
)

// askUpstreams returns the lines that -call and -config-map add to an answer.
func askUpstreams(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, upstreamTimeout)
	defer cancel()
	var lines strings.Builder
	if *call != "" {
		answer, err := get(ctx, *call, http.Header{}, nil)
		if err != nil {
			return "", err
		}
		lines.Write(answer)
	}
	if *configMap != "" {
		data, err := readConfigMap(ctx, *configMap)
		if err != nil {
			return "", err
		}
		for _, key := range slices.Sorted(maps.Keys(data)) {
			fmt.Fprintf(&lines, "%s=%s\n", key, data[key])
		}
	}
	return lines.String(), nil
}

// readConfigMap asks as the pod's service account. It does without client-go, which would make every image several
// times larger, and slower to build and import.
func readConfigMap(ctx context.Context, name string) (map[string]string, error) {
	namespace, namespaceErr := os.ReadFile(serviceAccountDir + "namespace")
	token, tokenErr := os.ReadFile(serviceAccountDir + "token")
	ca, caErr := os.ReadFile(serviceAccountDir + "ca.crt")
	if err := errors.Join(namespaceErr, tokenErr, caErr); err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	host := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	url := fmt.Sprintf("https://%s/api/v1/namespaces/%s/configmaps/%s", host, namespace, name)
	body, err := get(ctx, url, http.Header{"Authorization": {"Bearer " + string(token)}}, &tls.Config{RootCAs: roots})
	if err != nil {
		return nil, err
	}
	var object struct{ Data map[string]string }
	err = json.Unmarshal(body, &object)
	return object.Data, err
}

// get uses a new connection, so that each request looks the name up and passes through the Service again.
func get(ctx context.Context, url string, header http.Header, tlsConfig *tls.Config) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	client := http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %s", url, response.Status, strings.TrimSpace(string(body)))
	}
	return body, err
}
