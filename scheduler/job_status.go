package scheduler

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// The host validates the status of a Job with managedBy strictly: counts never fall, the start time never changes, and
// each final condition needs the one that announces it. A member that is older, or was restored, need not keep to that.

var announcedBy = map[batchv1.JobConditionType]batchv1.JobConditionType{
	batchv1.JobComplete: batchv1.JobSuccessCriteriaMet,
	batchv1.JobFailed:   batchv1.JobFailureTarget,
}

// mirror gives the host's Job the status of its copy.
func (p *jobPlan) mirror(from *batchv1.Job) {
	s, c := &p.Status, &from.Status
	s.StartTime = cmp.Or(s.StartTime, c.StartTime)
	s.Active, s.Ready, s.Terminating = c.Active, new(min(c.Active, ptr.Deref(c.Ready, 0))), c.Terminating
	s.Succeeded, s.Failed = max(s.Succeeded, c.Succeeded), max(s.Failed, c.Failed)
	if ptr.Deref(from.Spec.Completions, 0) <= ptr.Deref(p.Job.Spec.Completions, 0) { // The host refuses an index beyond its own.
		s.CompletedIndexes, s.FailedIndexes = c.CompletedIndexes, c.FailedIndexes
	}
	if kinds.JobHas(c, batchv1.JobSuspended) || !ptr.Deref(p.Job.Spec.Suspend, false) {
		p.reportSuspension()
	}
	for _, condition := range c.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue, condition.Type == batchv1.JobSuspended: // Every copy starts suspended.
		case announcedBy[condition.Type] != "":
			s.CompletionTime = c.CompletionTime
			p.finish(condition.Type, condition.Reason, condition.Message)
		case p.outcome() == "":
			p.setCondition(condition.Type, condition.Status, condition.Reason, condition.Message)
		}
	}
}

// reportSuspension sets the condition as the Job controller of Kubernetes does.
func (p *jobPlan) reportSuspension() {
	if ptr.Deref(p.Job.Spec.Suspend, false) {
		p.setCondition(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
	} else if p.condition(batchv1.JobSuspended) != nil {
		p.setCondition(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
	}
}

// outcome is the final condition that has been announced, if any.
func (p *jobPlan) outcome() batchv1.JobConditionType {
	for final, announcement := range announcedBy {
		if kinds.JobHas(&p.Status, announcement) {
			return final
		}
	}
	return ""
}

// finish ends the Job with that outcome, unless another has been announced.
func (p *jobPlan) finish(outcome batchv1.JobConditionType, reason, message string) {
	s := &p.Status
	if announced := p.outcome(); announced == "" {
		p.setCondition(announcedBy[outcome], corev1.ConditionTrue, reason, message)
	} else if announced != outcome {
		announcement := p.condition(announcedBy[announced])
		outcome, reason, message = announced, announcement.Reason, announcement.Message
	}
	p.setCondition(outcome, corev1.ConditionTrue, reason, message)
	s.Active, s.Ready, s.Terminating = 0, new(int32(0)), new(int32(0))
	s.StartTime = cmp.Or(s.StartTime, s.CompletionTime, util.Stamp(p.Now))
	s.CompletionTime = cmp.Or(s.CompletionTime, util.Stamp(p.Now))
	if outcome == batchv1.JobFailed {
		s.CompletionTime = nil
	} else if s.CompletionTime.Before(s.StartTime) {
		s.CompletionTime = s.StartTime
	}
}

// fail ends a Job whose result can no longer be known.
func (p *jobPlan) fail(reason, cause string) {
	message := cause + ". It may have done some or all of its work, so it is not run again; to run it again, create a new Job"
	p.finish(batchv1.JobFailed, reason, message)
	p.report(corev1.ConditionFalse, reason, message)
}

// reportRunning says why pods do not start, because the host has none to look at.
func (p *jobPlan) reportRunning(m *JobMember) {
	var unwritable string
	if !hasStarted(m.Copy) {
		unwritable = m.whyUnwritable()
	}
	p.report(corev1.ConditionTrue, "Running", util.JoinNonEmpty("runs in "+m.Cluster.Name, unwritable, m.Refusal,
		shorten(cmp.Or(m.Pods.Failure, m.Pods.UnschedulableMessage)), m.Note))
}

// report sets the condition Scheduled of a Job that needs no person.
func (p *jobPlan) report(status corev1.ConditionStatus, reason, message string) {
	p.setCondition(v1.ConditionScheduled, status, reason, message)
	p.Status.Conditions = slices.DeleteFunc(p.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == v1.ConditionStalled })
}

func (p *jobPlan) stall(reason, message string) {
	p.setCondition(v1.ConditionScheduled, corev1.ConditionFalse, reason, message)
	p.setCondition(v1.ConditionStalled, corev1.ConditionTrue, reason, message)
}

func (p *jobPlan) setCondition(kind batchv1.JobConditionType, status corev1.ConditionStatus, reason, message string) {
	if p.condition(kind) == nil {
		p.Status.Conditions = append(p.Status.Conditions, batchv1.JobCondition{Type: kind})
	}
	c := p.condition(kind)
	if c.Status != status {
		c.Status, c.LastProbeTime, c.LastTransitionTime = status, *util.Stamp(p.Now), *util.Stamp(p.Now)
	}
	// What is left of a quota changes with the pods of other workloads. That alone is not worth a write.
	if message = util.ConditionMessage(message); !p.WantsRoom || withoutFigures(message) != withoutFigures(c.Message) {
		c.Message = message
	}
	c.Reason = reason
}

func (p *jobPlan) condition(kind batchv1.JobConditionType) *batchv1.JobCondition {
	return kinds.JobCondition(&p.Status, kind)
}
