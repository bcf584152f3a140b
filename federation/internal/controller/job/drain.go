package job

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Remaining returns the Jobs that have pods in a member, or will start some. A drain waits for them, since a Job cannot move.
func (c *Controller) Remaining(ctx context.Context, view cluster.View) (remaining []v1.RemainingWorkload, err error) {
	var jobs batchv1.JobList
	err = c.host.List(ctx, &jobs, client.UnsafeDisableDeepCopy)
	for i := range jobs.Items {
		job := &jobs.Items[i]
		if !kinds.JobRunsIn(job, view.Name) {
			continue
		}
		left := v1.RemainingWorkload{Kind: kinds.Job, Namespace: job.Namespace, Name: job.Name, Replicas: kinds.JobPods(job)}
		left.Pods, left.PodsOnUnreadyNodes = view.Capacity.CountPods(c.copyKey(client.ObjectKeyFromObject(job), &view))
		if left.Pods > 0 || left.Replicas > 0 {
			remaining = append(remaining, left)
		}
	}
	return remaining, err
}
