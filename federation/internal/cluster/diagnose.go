package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// diagnose turns an error into the reason and message of a member's Ready condition. The message stays the same for as
// long as the cause does.
func diagnose(err error) (reason, message string) {
	var badCertificate *tls.CertificateVerificationError
	var netErr *net.OpError
	var status apierrors.APIStatus
	var starting startingError
	var proxy proxyError
	switch {
	case errors.As(err, &proxy):
		return v1.MemberProxyUnreachable, proxy.Error()
	case errors.As(err, &starting):
		return v1.MemberSyncing, starting.Error()
	case refusalCode(err) != 0 && fromGateway(err):
		return v1.MemberUnreachable, gatewayError{refusalCode(err)}.Error()
	case apierrors.IsUnauthorized(err):
		return v1.MemberBadCredentials, "the member refuses Shoal's credentials (401 Unauthorized); run shoal join again"
	case apierrors.IsForbidden(err):
		return v1.MemberBadCredentials, fmt.Sprintf("Shoal's account lacks rights; run shoal join again: %v", err)
	case apierrors.IsTooManyRequests(err):
		return v1.MemberThrottled, "the member throttles Shoal's requests (429 Too Many Requests)"
	case errors.As(err, &badCertificate):
		return v1.MemberBadCredentials, fmt.Sprintf("the kubeconfig does not trust the member's certificate (%v); "+
			"if its CA has changed, or it was rebuilt, run shoal join again", badCertificate.Err)
	case errors.As(err, &netErr) && netErr.Op == "remote error":
		return v1.MemberBadCredentials, fmt.Sprintf("the member refuses Shoal's certificate: %v", netErr.Err)
	case strings.Contains(err.Error(), "getting credentials"): // client-go gives an exec plugin's failure no type.
		return v1.MemberBadCredentials, "the kubeconfig's exec plugin failed"
	case errors.Is(err, context.DeadlineExceeded), netErr != nil && netErr.Timeout():
		return v1.MemberUnreachable, fmt.Sprintf("no answer within %s", probeTimeout)
	case netErr != nil:
		return v1.MemberUnreachable, "cannot connect: " + strings.TrimPrefix(netErr.Err.Error(), "connect: ")
	case errors.As(err, &status):
		return v1.MemberUnreachable, fmt.Sprintf("the API server is not ready (status %d)", status.Status().Code)
	}
	return v1.MemberUnreachable, err.Error()
}

// diagnoseRead is diagnose for a member that answers other requests. Such a member is never Unreachable.
func diagnoseRead(err error) (reason, message string) {
	if reason, message = diagnose(err); isUnreachable(reason) {
		return v1.MemberSyncing, "it is up, but its objects cannot be read: " + message
	}
	return reason, message
}

func isUnreachable(reason string) bool {
	return reason == v1.MemberUnreachable || reason == v1.MemberProxyUnreachable
}

// unanswered is true of an error that is no answer of the member's own API server, or that says that it cannot serve.
func unanswered(err error) bool {
	if err == nil {
		return false
	}
	reason, _ := diagnose(err)
	return isUnreachable(reason)
}
