package cluster

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// probeTimeout is long enough for a busy API server, and short beside any sensible failoverAfter.
const probeTimeout = 5 * time.Second

const probePath = "/readyz"

// Connection is one uninterrupted period of contact with a member. After an outage there is a new one.
type Connection struct {
	// Config and HTTP build further clients on the same network connection.
	Config  *rest.Config
	HTTP    *http.Client
	Kube    kubernetes.Interface
	Dynamic dynamic.Interface
	// ClusterID is the UID of kube-system. It is set before the connection is in any View.
	ClusterID string

	ctx   context.Context
	close func()
}

// Context ends when the connection does.
func (c *Connection) Context() context.Context { return c.ctx }

// connect opens no socket yet. The token is read for each request, so that a renewal breaks no watch.
func connect(ctx context.Context, config *rest.Config, token *atomic.Pointer[string]) (*Connection, error) {
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: probeTimeout, KeepAlive: 30 * time.Second}).DialContext)
	config = rest.CopyConfig(config)
	config.Dial, config.QPS, config.BearerToken = dialer.DialContext, -1, ""
	config.UserAgent, config.WarningHandler = v1.FieldManager, rest.NoWarnings{}
	c := &Connection{Config: config}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return refusalChecker{c, bearerTransport{token, next}} })

	var err error
	if c.HTTP, err = rest.HTTPClientFor(config); err != nil {
		return nil, err
	}
	// A redirect would carry the token elsewhere.
	c.HTTP.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if c.Dynamic, err = dynamic.NewForConfigAndClient(config, c.HTTP); err != nil {
		return nil, err
	}
	typed := rest.CopyConfig(config)
	typed.ContentType, typed.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	if c.Kube, err = kubernetes.NewForConfigAndClient(typed, c.HTTP); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	c.ctx, c.close = ctx, func() {
		cancel()
		dialer.CloseAll()
	}
	return c, nil
}

// anonymousKey is a context key. A request that has it is sent without a token.
type anonymousKey struct{}

type bearerTransport struct {
	token *atomic.Pointer[string]
	next  http.RoundTripper
}

func (b bearerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Context().Value(anonymousKey{}) != nil {
		request = request.Clone(request.Context())
		request.Header.Del("Authorization")
	} else if token := *b.token.Load(); token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return b.next.RoundTrip(request)
}

// probe asks /readyz, which priority and fairness never queues, over the connection that carries the watches.
func (c *Connection) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return c.Kube.Discovery().RESTClient().Get().AbsPath(probePath).MaxRetries(0).Do(ctx).Error()
}

// readClusterID returns the UID of kube-system. It is the cheapest request that needs the member's storage.
func (c *Connection) readClusterID(ctx context.Context) (string, error) {
	system := &corev1.Namespace{}
	err := c.Kube.CoreV1().RESTClient().Get().Resource("namespaces").Name(metav1.NamespaceSystem).MaxRetries(0).Do(ctx).Into(system)
	return string(system.UID), err
}

func (c *Connection) readVersion() (string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, probeTimeout)
	defer cancel()
	result := c.Kube.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx)
	if err := result.Error(); err != nil { // Raw's own error does not hold the server's Status.
		return "", err
	}
	body, _ := result.Raw()
	var info version.Info
	err := json.Unmarshal(body, &info)
	return info.GitVersion, err
}

// CreateNamespace makes sure that a namespace exists. One that does is left as it is.
func (c *Connection) CreateNamespace(ctx context.Context, name string, labels map[string]string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
	_, err := c.Kube.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{FieldManager: v1.FieldManager})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
