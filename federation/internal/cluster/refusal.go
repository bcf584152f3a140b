package cluster

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// An API server that is starting answers before it has read its roles and service accounts, and so refuses good
// credentials with 401 or 403. Nothing in that answer tells it from a real refusal. Only the server's readiness does.

// startingError replaces a 401 or 403 from an API server that is not known to be ready.
type startingError struct{ code int }

func (e startingError) Error() string {
	return fmt.Sprintf("the API server answers %d %s, and may still be starting", e.code, http.StatusText(e.code))
}

// gatewayError replaces a 401 or 403 that did not come from the API server.
type gatewayError struct{ code int }

func (e gatewayError) Error() string {
	return fmt.Sprintf("a gateway answers %d in place of the API server", e.code)
}

// refusalCode returns 401 or 403 if that is the error's code, and otherwise 0.
func refusalCode(err error) int {
	switch {
	case apierrors.IsUnauthorized(err):
		return http.StatusUnauthorized
	case apierrors.IsForbidden(err):
		return http.StatusForbidden
	}
	return 0
}

// fromGateway is true for an answer that is not a Kubernetes Status.
func fromGateway(err error) bool { return apierrors.IsUnexpectedServerError(err) }

// checkedProbe is probe, but returns a startingError for a refusal that may be due to the server's start. A refusal
// that outlasts serverStartTimeout counts as real, because many clusters never tell an anonymous caller that they are
// ready.
func (m *Member) checkedProbe(ctx context.Context, c *Connection) error {
	refused := func(err error) bool { return refusalCode(err) != 0 && !fromGateway(err) }
	err := c.probe(ctx)
	if refused(err) {
		if m.refusedSince.IsZero() {
			m.refusedSince = time.Now()
		}
		if time.Since(m.refusedSince) >= m.fleet.serverStartTimeout {
			return err
		}
		if c.probe(context.WithValue(ctx, anonymousKey{}, true)) != nil {
			return startingError{refusalCode(err)}
		}
		err = c.probe(ctx) // The server may have become ready only since the refusal.
	}
	if !refused(err) {
		m.refusedSince = time.Time{}
	}
	return err
}

// refusalChecker lets a 401 or 403 through only if a probe right after it succeeds. Reads and writes can meet a
// server that is starting before the regular probe does, and their callers take a refusal as the member's decision.
type refusalChecker struct {
	connection *Connection
	next       http.RoundTripper
}

func (r refusalChecker) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden ||
		strings.HasSuffix(request.URL.Path, probePath) {
		return response, err
	}
	err = r.connection.probe(request.Context())
	if err == nil || apierrors.IsTooManyRequests(err) {
		return response, nil
	}
	_ = response.Body.Close()
	if refusalCode(err) != 0 && fromGateway(err) {
		return nil, gatewayError{response.StatusCode}
	}
	return nil, startingError{response.StatusCode}
}
