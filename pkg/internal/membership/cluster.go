package membership

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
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

// oldestKubernetes is the first release with ValidatingAdmissionPolicy as a stable API.
var oldestKubernetes = version.MajorMinor(1, 30)

// cluster is a member as one set of credentials reaches it.
type cluster struct {
	client.Client
	typed   kubernetes.Interface
	address string
}

func connect(config *rest.Config, timeout time.Duration) (*cluster, error) {
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS = timeout, -1
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("the member's kubeconfig cannot be used: %w", err)
	}
	generic, err := client.New(config, client.Options{Log: klog.Background()})
	return &cluster{Client: generic, typed: typed, address: config.Host}, err
}

// id returns the UID of kube-system, which tells clusters apart.
func (c *cluster) id(ctx context.Context) (string, error) {
	namespace, err := c.typed.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return string(namespace.UID), nil
}

// explain words a failed request so that it is not taken for one to the host.
func (c *cluster) explain(err error) error {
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

// memberError keeps a cause apart from its fix, which holds only where the credentials were the operator's.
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
		return fmt.Errorf("the %s reports the version %q, which is none of Kubernetes", role, reported)
	}
	if found.LessThan(oldestKubernetes) {
		return fmt.Errorf("the %s runs Kubernetes %s\nShoal needs %s or later", role, reported, oldestKubernetes)
	}
	return nil
}

// joinRights are what the operator needs in a member to make, update and prune an account.
var joinRights = []rule{
	{"", "namespaces", "get create"},
	{"", "serviceaccounts", "list create patch"},
	{"", "serviceaccounts/token", "create"},
	{"rbac.authorization.k8s.io", "clusterroles roles", "list create patch escalate bind"},
	{"rbac.authorization.k8s.io", "clusterrolebindings rolebindings", "list create patch delete"},
	{"admissionregistration.k8s.io", "validatingadmissionpolicies validatingadmissionpolicybindings", "list create patch delete"},
	{"scheduling.k8s.io", "priorityclasses", "create patch"},
}

// checkRights names each of the rights that the credentials lack.
func (c *cluster) checkRights(ctx context.Context, rights []rule) error {
	var lacking []string
	for _, right := range rights {
		for resource := range strings.FieldsSeq(right.resources) {
			verbs, err := c.refusedVerbs(ctx, right.group, resource, strings.Fields(right.verbs))
			if err != nil {
				return c.explain(err)
			}
			if len(verbs) > 0 {
				lacking = append(lacking, "  "+resource+": "+strings.Join(verbs, ", "))
			}
		}
	}
	if len(lacking) > 0 {
		return fmt.Errorf("too few rights in the member at %s. These are missing:\n%s\nUse the credentials of its cluster administrator",
			c.address, strings.Join(lacking, "\n"))
	}
	return nil
}

func (c *cluster) refusedVerbs(ctx context.Context, group, resource string, verbs []string) ([]string, error) {
	resource, subresource, _ := strings.Cut(resource, "/")
	var refused []string
	for _, verb := range verbs {
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Group: group, Resource: resource, Subresource: subresource, Verb: verb}
		review, err := c.typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !review.Status.Allowed {
			refused = append(refused, verb)
		}
	}
	return refused, nil
}
