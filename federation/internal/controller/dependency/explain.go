package dependency

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/util"
)

const longestCause = 300

var failedWebhook = regexp.MustCompile(`failed calling webhook "[-.a-z0-9]+"`)

const noRights = "Shoal's account has no right to its kind in this namespace; run shoal join again, with --allow-kinds for a further kind"

// statusOf is false for an error that is not a server's answer.
func statusOf(err error) (metav1.Status, bool) {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return metav1.Status{}, false
	}
	return status.Status(), true
}

// isUnlistable is true of a list of a kind that the member does not serve, or does not let Shoal read.
func isUnlistable(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

// isPortTaken is true of a pinned node port that another Service has. That can end without any change to this one.
func isPortTaken(err error) bool {
	return apierrors.IsInvalid(err) && strings.Contains(err.Error(), "port is already allocated")
}

// explainList describes the failure of a list in a member.
func explainList(err error) string {
	switch {
	case errors.Is(err, errNeverCopied), errors.Is(err, errNotServed):
		return err.Error()
	case apierrors.IsNotFound(err):
		return errNotServed.Error()
	case apierrors.IsForbidden(err):
		return noRights
	}
	return explain(ref{}, err)
}

// explain describes the failure of a request, in the same way for as long as its cause lasts.
func explain(r ref, err error) string {
	status, answered := statusOf(err)
	switch {
	case !answered:
		return "no answer"
	case r.kind == secretKind:
		return explainRedacted(status)
	case isPortTaken(err):
		return util.Truncate(status.Message, longestCause) + "; free that port in the member, or give it another by an override"
	}
	return util.Truncate(status.Message, longestCause)
}

// explainRedacted quotes none of a server's message, because validation and webhooks may quote a Secret's values.
func explainRedacted(status metav1.Status) string {
	text := fmt.Sprintf("%d %s", status.Code, http.StatusText(int(status.Code)))
	if call := failedWebhook.FindString(status.Message); call != "" {
		return text + ": " + call
	}
	for _, known := range []struct{ inMessage, cause string }{
		{"exceeded quota", "a ResourceQuota is used up"},
		{"cannot patch resource", noRights},
		{"cannot create resource", noRights},
		{"is being terminated", "the namespace is being deleted"},
		{"admission webhook", "an admission webhook denied it"},
		{"ValidatingAdmissionPolicy", "a ValidatingAdmissionPolicy denied it"},
		{"immutable", "it is immutable"},
	} {
		if strings.Contains(status.Message, known.inMessage) {
			return text + ": " + known.cause
		}
	}
	for _, field := range []string{"data", "type", "metadata"} {
		isAboutField := func(c metav1.StatusCause) bool { return strings.HasPrefix(c.Field, field) }
		if status.Details != nil && slices.ContainsFunc(status.Details.Causes, isAboutField) {
			return text + ": its " + field + " is not valid"
		}
	}
	return text + " (the message is withheld, as it may quote a value)"
}
