package kinds

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// A Job is native on the host too, and so is not in the registry of workloads.
const (
	Job     = "Job"
	CronJob = "CronJob"
)

// ManagesJob is true for a Job on the host that Shoal is to run.
func ManagesJob(job *batchv1.Job) bool { return ptr.Deref(job.Spec.ManagedBy, "") == v1.JobManagedBy }

// JobCondition returns the status's condition of that type, or nil.
func JobCondition(status *batchv1.JobStatus, kind batchv1.JobConditionType) *batchv1.JobCondition {
	if i := slices.IndexFunc(status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind }); i >= 0 {
		return &status.Conditions[i]
	}
	return nil
}

// JobHas is true if the status has that condition, and it is True.
func JobHas(status *batchv1.JobStatus, condition batchv1.JobConditionType) bool {
	return slices.ContainsFunc(status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == condition && c.Status == corev1.ConditionTrue
	})
}

// JobFinished is true for a Job that is Complete or has Failed.
func JobFinished(status *batchv1.JobStatus) bool {
	return JobHas(status, batchv1.JobComplete) || JobHas(status, batchv1.JobFailed)
}

// JobRunsIn is true for a Job on the host that Shoal has started in the member, and that has not finished.
func JobRunsIn(job *batchv1.Job, member string) bool {
	return ManagesJob(job) && job.Annotations[v1.AnnotationMember] == member && !JobFinished(&job.Status)
}

// JobPods is how many pods a Job still needs at the same time.
func JobPods(job *batchv1.Job) int32 {
	pods := ptr.Deref(job.Spec.Parallelism, 1)
	if completions := job.Spec.Completions; completions != nil {
		pods = min(pods, *completions-job.Status.Succeeded)
	}
	if ptr.Deref(job.Spec.Suspend, false) {
		return 0
	}
	return max(0, pods)
}

// WorkloadOfJob returns a workload with the Job's metadata and pods, for working out what those need in a member.
func WorkloadOfJob(job *batchv1.Job) v1.Workload {
	w := &v1.FleetReplicaSet{ObjectMeta: job.ObjectMeta}
	w.Spec.Template = job.Spec.Template
	return w
}
