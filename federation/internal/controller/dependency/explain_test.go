package dependency

import (
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestExplainQuotesNoSecret(t *testing.T) {
	secrets := builtIn[secretKind].GroupResource()
	for want, err := range map[string]error{
		"422 Unprocessable Entity: its data is not valid": apierrors.NewInvalid(secretKind, "db", field.ErrorList{field.Invalid(field.NewPath("data").Key("hunter2"), "hunter2", "bad")}),
		"403 Forbidden: an admission webhook denied it":   apierrors.NewForbidden(secrets, "db", errors.New(`admission webhook "x" denied: hunter2 is weak`)),
		"403 Forbidden: a ResourceQuota is used up":       apierrors.NewForbidden(secrets, "db", errors.New("exceeded quota: few")),
		"500 Internal Server Error (the message is":       apierrors.NewInternalError(errors.New("hunter2")),
		"no answer": errors.New("cannot decode hunter2"),
	} {
		if got := explain(ref{secretKind, "db"}, err); !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
