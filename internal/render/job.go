package render

import (
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// GeneratedJobLabels are those that an API server gives a Job. They hold its name and UID in that cluster.
var GeneratedJobLabels = []string{batchv1.ControllerUidLabel, batchv1.JobNameLabel, "controller-uid", "job-name"}

// JobName is the name of a Job's copy. In a member that is the host, the Job's own name is taken.
func JobName(name string, memberIsHost bool) string {
	if !memberIsHost {
		return name
	}
	suffix := Digest(name)[:8]
	prefix := strings.TrimRight(name[:min(len(name), validation.DNS1123LabelMaxLength-len(suffix)-maxIndexSuffix-1)], ".")
	return prefix + "-" + suffix
}

// maxIndexSuffix is what an Indexed Job adds to its name for a pod's hostname.
const maxIndexSuffix = len("-99999")

// Job returns the copy of a Job. It is suspended, so that it starts only once the host has recorded its UID.
func Job(job *batchv1.Job, name, hostID string) *batchv1.Job {
	c := &batchv1.Job{Spec: *job.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: job.Namespace, Name: name, Labels: withoutTrackingKeys(job.Labels), Annotations: withoutTrackingKeys(job.Annotations),
	}}
	c.Labels[v1.LabelManaged], c.Labels[v1.LabelJobHost] = "true", hostID
	c.Annotations[v1.AnnotationJobName] = job.Name
	c.Annotations[v1.AnnotationHostUID] = string(job.UID)
	c.Annotations[v1.AnnotationHostGeneration] = strconv.FormatInt(job.Generation, 10)

	// Only the host's Job expires. A copy that did could be gone before its result was read.
	c.Spec.ManagedBy, c.Spec.TTLSecondsAfterFinished, c.Spec.Suspend = nil, nil, new(true)
	if !ptr.Deref(c.Spec.ManualSelector, false) {
		c.Spec.Selector = nil
		for _, key := range GeneratedJobLabels {
			delete(c.Labels, key)
			delete(c.Spec.Template.Labels, key)
		}
	}
	pod := &c.Spec.Template.Spec
	pod.SchedulingGates = slices.DeleteFunc(pod.SchedulingGates, func(g corev1.PodSchedulingGate) bool { return g.Name == v1.JobSchedulingGate })
	return c
}

// UpdatedJob returns the member's copy c with the host's values for the fields that can change while a Job runs.
func UpdatedJob(c, job *batchv1.Job) *batchv1.Job {
	c = c.DeepCopy()
	c.Spec.Suspend = new(ptr.Deref(job.Spec.Suspend, false))
	c.Spec.Parallelism, c.Spec.Completions, c.Spec.BackoffLimit = job.Spec.Parallelism, job.Spec.Completions, job.Spec.BackoffLimit
	if job.Spec.ActiveDeadlineSeconds != nil {
		c.Spec.ActiveDeadlineSeconds = job.Spec.ActiveDeadlineSeconds
	}
	return c
}
