package status

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
)

// RunningJobs lists the Jobs that Shoal has started in a member, and that have not finished. It lists none for a caller
// who may not read Jobs.
func RunningJobs(ctx context.Context, host client.Reader, member string) ([]batchv1.Job, error) {
	var jobs batchv1.JobList
	if err := host.List(ctx, &jobs); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	return slices.DeleteFunc(jobs.Items, func(job batchv1.Job) bool { return !kinds.JobRunsIn(&job, member) }), nil
}
