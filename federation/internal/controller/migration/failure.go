package migration

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// The reasons for which a move fails.
const (
	reasonNotFound     = "NotFound"
	reasonNotAllowed   = "NotAllowed"
	reasonNotMovable   = "NotMovable"
	reasonNodeUnfit    = "NodeUnfit"
	reasonRefused      = "Refused"
	reasonVanished     = "Vanished"
	reasonTargetFailed = "TargetFailed"
	reasonCheckpoint   = "CheckpointFailed"
	reasonTimedOut     = "TimedOut"
	reasonCancelled    = "Cancelled"
)

// A failure is a cause that no retry mends.
type failure struct{ reason, message string }

func (f *failure) Error() string { return f.message }

func failf(reason, format string, args ...any) *failure {
	return &failure{reason, fmt.Sprintf(format, args...)}
}

// failIfRefused turns a member's refusal into a failure. A stopped pod's quota comes free only after a moment.
func failIfRefused(err error, m *v1.Migration) error {
	refused := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	if !refused || overQuota(err) && hasStep(m, stepStopped) {
		return err
	}
	return failf(reasonRefused, "%s refuses: %s", m.Spec.From.Cluster, brief(err))
}

// stale is true for an error that says only that the state has changed since it was read.
func stale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
}

func overQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// brief keeps an error's first line. The others may quote a pod's spec.
func brief(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer in time"
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Sprintf("%.500s", line)
}
