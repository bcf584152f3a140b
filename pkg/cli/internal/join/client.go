package join

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// requestTimeout leaves an exec plugin time to have its user log in.
const requestTimeout = time.Minute

// minKubernetesVersion is the first release with ValidatingAdmissionPolicy as a stable API.
var minKubernetesVersion = version.MajorMinor(1, 30)

// memberClient is a client of one member, with one set of credentials.
type memberClient struct {
	client.Client
	typed   *kubernetes.Clientset
	address string
}

func connect(config *rest.Config, timeout time.Duration) (*memberClient, error) {
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS = timeout, -1
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("the member's kubeconfig cannot be used: %w", err)
	}
	generic, err := client.New(config, client.Options{Log: klog.Background()})
	return &memberClient{Client: generic, typed: typed, address: config.Host}, err
}

// id returns the UID of kube-system, which identifies a cluster.
func (c *memberClient) id(ctx context.Context) (string, error) {
	namespace, err := c.typed.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return string(namespace.UID), nil
}

// wrapError names the member in an error, so that the user does not take it for an error of the host.
func (c *memberClient) wrapError(err error) error {
	request, failedRequest := errors.AsType[*url.Error](err)
	member := "the member at " + c.address
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case failedRequest && isUntrusted(err):
		return &memberError{"cannot trust " + member + ": " + request.Err.Error(), "Check the certificate authority and the server in its kubeconfig"}
	case failedRequest && strings.HasPrefix(request.Err.Error(), "getting credentials"):
		return &memberError{"cannot log in to " + member + ": " + request.Err.Error(), "Check that kubectl works with its kubeconfig"}
	case failedRequest:
		return &memberError{"cannot reach " + member + ": " + request.Err.Error(), "Check that it is up, and the server in its kubeconfig"}
	case apierrors.IsUnauthorized(err):
		return &memberError{member + " rejected the credentials", "Log in again, or check the user in its kubeconfig"}
	case apierrors.IsForbidden(err):
		return &memberError{member + " refused: " + err.Error(), "Use the credentials of its cluster administrator"}
	}
	return &memberError{"in " + member + ": " + err.Error(), "Correct that, and run the command again"}
}

// memberError keeps the advice apart from the cause, because the advice applies only when the credentials were the
// administrator's.
type memberError struct{ cause, fix string }

func (e *memberError) Error() string { return e.cause + "\n" + e.fix }

func isUntrusted(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted
}

// CheckVersion refuses a Kubernetes that is too old to be a host or a member.
func CheckVersion(role, reported string) error {
	found, err := version.ParseGeneric(reported)
	if err != nil {
		return fmt.Errorf("the %s reports the version %q, which is not a Kubernetes version", role, reported)
	}
	if found.LessThan(minKubernetesVersion) {
		return fmt.Errorf("the %s runs Kubernetes %s\nShoal needs %s or later", role, reported, minKubernetesVersion)
	}
	return nil
}

// causeOf drops the advice from an error.
func causeOf(err error) string {
	if wrapped, ok := errors.AsType[*memberError](err); ok {
		return wrapped.cause
	}
	return err.Error()
}
