package command

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/clientcmd"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/printer"
)

const exitInterrupted = 130

var errNoKubeconfig = errors.New("no cluster is configured\n" +
	"Name the host with --kubeconfig, --context or $KUBECONFIG, as for kubectl")

// exitError ends a command with a code other than 1. With a nil err nothing is printed.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.code)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// printError prints err, once, and returns the exit code.
func printError(ctx context.Context, out io.Writer, err error) int {
	if err == nil {
		return 0
	}
	code := 1
	if exit, ok := errors.AsType[*exitError](err); ok {
		code = exit.code
		if exit.err == nil {
			return code
		}
	} else if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		code, err = exitInterrupted, errors.New("interrupted")
	}
	_, _ = fmt.Fprintf(out, "error: %s\n", printer.Lines(userMessage(err)))
	return code
}

// userMessage rewrites the errors that any command can meet, and adds what to do about them.
func userMessage(err error) string {
	request, failedRequest := errors.AsType[*url.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case clientcmd.IsEmptyConfig(err):
		return errNoKubeconfig.Error()
	case isNotInstalled(err):
		return "Shoal is not installed in this cluster\nRun 'shoal install', or name the host with --context or --kubeconfig"
	case failedRequest && untrusted:
		return fmt.Sprintf("cannot trust %s: %v\nCheck the certificate authority in the kubeconfig", serverAddress(request), request.Err)
	case failedRequest:
		return fmt.Sprintf("cannot reach %s: %v\nCheck that the cluster is up, and that the kubeconfig and context name it",
			serverAddress(request), request.Err)
	case apierrors.IsUnauthorized(err):
		return "the cluster rejected your credentials\nLog in again, or check the kubeconfig's user"
	}
	return err.Error()
}

// isNotInstalled reports whether a request failed because the cluster does not serve Shoal's API group.
func isNotInstalled(err error) bool {
	if noKind, ok := errors.AsType[*meta.NoKindMatchError](err); ok {
		return noKind.GroupKind.Group == v1.GroupVersion.Group
	}
	noResource, ok := errors.AsType[*meta.NoResourceMatchError](err)
	return ok && noResource.PartialResource.Group == v1.GroupVersion.Group
}

// serverAddress returns the address of a failed request, without its path or user.
func serverAddress(request *url.Error) string {
	address, err := url.Parse(request.URL)
	if err != nil {
		return "the cluster"
	}
	return address.Scheme + "://" + address.Host
}
