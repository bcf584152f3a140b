package scheduler

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// JobInput is all that PlanJob knows of one name of a Job.
type JobInput struct {
	Now time.Time
	// Job is nil if the host has no Job of that name for Shoal to run. It must have been read from the host's API server,
	// and after the copies.
	Job *batchv1.Job
	// Application is the one that the Job's label names, or nil if there is none.
	Application *v1.FleetApplication
	// Members holds every member of the fleet, sorted by name.
	Members []JobMember
	// Previous is the member of the last decision.
	Previous string
	// JobsRanIn is as in ApplicationInput.
	JobsRanIn string
	// Room predicts the room for the Job's pods in a member that answers.
	Room func(member string) Room
}

// JobMember is what is known of one member, for one Job. Only the first group of fields means anything unless the
// member is Answering.
type JobMember struct {
	Cluster *v1.MemberCluster
	Contact Contact
	// Problem says why the member is not Answering.
	Problem string

	// Copy is the member's Job that has this host's marks for that name, or nil.
	Copy *batchv1.Job
	Pods Pods
	// Refusal says why the member has lately refused the Job or one of its dependencies.
	Refusal string
	// Failure says why writing them has lately kept failing, for a reason that may pass.
	Failure string
	// Retried is true for a member that has had a Refusal or a Failure before.
	Retried bool
	// HasDependencies is true once all that the pods need is in the member.
	HasDependencies bool
	// Note is passed on to the status, such as a dependency that is still on its way.
	Note string
}

// JobStep is the next write that brings a Job closer to running. A copy is created suspended, and is resumed only once
// the host has recorded its UID. The host records only one, so no other copy ever starts.
type JobStep int

// The steps, in their order.
const (
	JobWait JobStep = iota
	// JobCreate creates the copy, suspended.
	JobCreate
	// JobRecord records the member and the copy's UID on the host's Job, if that is unchanged.
	JobRecord
	// JobUpdate brings the spec of the recorded copy up to date, which the first time resumes it.
	JobUpdate
)

// JobDecision is what PlanJob makes of a JobInput.
type JobDecision struct {
	// Member is where the Job runs, or is to. It is empty for a Job that needs none, or has none yet.
	Member string
	Step   JobStep
	// LeftToFinish is true while a copy runs that the host no longer follows. It still needs its dependencies.
	LeftToFinish bool
	// Remove names the members whose copy is to be deleted, if it is unchanged.
	Remove []string
	// Status is for the host's Job.
	Status batchv1.JobStatus
	// NeedsFinalizer is true while the deletion of the host's Job must wait for Shoal.
	NeedsFinalizer bool
	// WantsRoom is true when more room in some member could change the decision.
	WantsRoom bool
	// WakeAt is when to plan again if nothing happens. Zero is never.
	WakeAt time.Time
}

// PlanJob decides where a Job runs, and what to do next so that it runs at most once. It changes nothing that the input
// refers to.
func PlanJob(in JobInput) JobDecision {
	p := &jobPlan{JobInput: in, timers: timers{now: in.Now}}
	if in.Job != nil {
		p.Status = *in.Job.Status.DeepCopy()
		p.advance()
	}
	for i := range in.Members {
		if m := &in.Members[i]; m.writable() && m.Copy != nil && m.Copy.DeletionTimestamp == nil && !p.keeps(m) {
			p.Remove = append(p.Remove, m.Cluster.Name)
		} else if m.runsCopy() && p.Member == "" {
			p.LeftToFinish = true
		}
	}
	p.WakeAt = p.earliest
	return p.JobDecision
}

// jobPlan is the state of one call of PlanJob.
type jobPlan struct {
	JobInput
	JobDecision
	timers
}

func (p *jobPlan) advance() {
	recorded := p.Job.Annotations[v1.AnnotationMember]
	started := slices.IndexFunc(p.Members, func(m JobMember) bool { return p.owns(m.Copy) && hasStarted(m.Copy) })
	switch {
	case kinds.JobFinished(&p.Status):
	case p.Job.DeletionTimestamp != nil:
		p.awaitRemoval(p.member(recorded))
	case recorded != "":
		p.follow(recorded)
	case started >= 0: // The record was removed, or the host was restored to before it.
		p.Member, p.Step, p.NeedsFinalizer = p.Members[started].Cluster.Name, JobRecord, true
	case p.Status.StartTime != nil && p.allReadable():
		p.fail("CopyLost", "it has started, but no member has its copy")
	case p.Status.StartTime != nil:
		p.report(corev1.ConditionUnknown, "MemberUnknown", "it has started, but its annotation "+v1.AnnotationMember+
			" was removed, and not all members can be read to find its copy")
	case slices.Contains(p.Job.Finalizers, v1.Finalizer) && p.Previous == "" && p.anyConnecting():
		p.NeedsFinalizer = true // An earlier controller has chosen a member, which may have a copy.
	case ptr.Deref(p.Job.Spec.Suspend, false):
		p.report(corev1.ConditionFalse, "Suspended", "its member is chosen when it is resumed")
		p.reportSuspension()
	default:
		p.reportSuspension()
		p.start()
	}
}

// start takes a Job that has never run as far as the record of its copy. Until then its member may still change.
func (p *jobPlan) start() {
	if i := slices.IndexFunc(p.Members, func(m JobMember) bool { return m.runsCopy() }); i >= 0 {
		p.report(corev1.ConditionFalse, "Pending", "waiting for an earlier Job of this name to end in "+p.Members[i].Cluster.Name)
		return
	}
	m := p.choose()
	if m == nil {
		return
	}
	p.Member, p.NeedsFinalizer = m.Cluster.Name, true
	waitsFor := "its copy"
	switch {
	case m.Copy != nil && !p.isCurrent(m.Copy):
		waitsFor = "the deletion of an earlier copy"
	case !m.HasDependencies:
		waitsFor = "its dependencies"
	case m.Copy == nil:
		p.Step = JobCreate
	default:
		p.Step = JobRecord
	}
	if !m.Retried || p.Step == JobRecord { // Otherwise the status would change back and forth with each attempt.
		p.report(corev1.ConditionFalse, "Starting", util.JoinNonEmpty("waiting for "+waitsFor+" in "+p.Member, m.Note))
	}
}

// follow mirrors the recorded copy. If that can no longer finish, the Job fails, because it may have done its work.
func (p *jobPlan) follow(name string) {
	m := p.member(name)
	switch {
	case m == nil:
		p.fail(memberRemoved, name+" was removed from the fleet before the Job was seen to finish")
	case p.isRecorded(m.Copy) && kinds.JobFinished(&m.Copy.Status):
		p.mirror(m.Copy)
		p.report(corev1.ConditionTrue, "Finished", "ran in "+name)
	case m.fenced():
		p.fail("MemberFenced", name+" was fenced before the Job was seen to finish")
	case m.Contact == Connecting:
		p.Member = name
	case m.Contact != Answering:
		p.Member = name
		p.report(corev1.ConditionUnknown, "MemberUnreadable", m.awaitsFence("it may still run in"))
	case !p.isRecorded(m.Copy):
		p.fail("CopyLost", "its copy in "+name+" was deleted before it was seen to finish")
	default:
		p.Member = name
		p.mirror(m.Copy)
		p.reportRunning(m)
		if m.writable() && m.Copy.DeletionTimestamp == nil {
			p.Step = JobUpdate
		}
	}
	p.NeedsFinalizer = p.Member != ""
}

// awaitRemoval holds a deletion until the recorded copy and its pods are gone. m is nil if none is recorded.
func (p *jobPlan) awaitRemoval(m *JobMember) {
	switch {
	case m == nil, m.fenced(), p.orphans():
	case m.Contact == Connecting:
		p.NeedsFinalizer = true
	case m.Contact != Answering:
		p.NeedsFinalizer = true
		p.report(corev1.ConditionUnknown, "MemberUnreadable", m.awaitsFence("it is being deleted, but may still run in"))
	case p.isRecorded(m.Copy):
		p.NeedsFinalizer = true
		p.report(corev1.ConditionTrue, "Deleting", util.JoinNonEmpty("waiting for its pods in "+m.Cluster.Name+" to stop", m.whyUnwritable()))
	}
}

// keeps is false for a copy that is to be deleted. A copy that runs without a Job on the host is left to finish, because
// the host may have been restored from a backup.
func (p *jobPlan) keeps(m *JobMember) bool {
	c := m.Copy
	switch {
	case !p.owns(c):
		return m.runsCopy()
	case p.Job.DeletionTimestamp != nil:
		return m.runsCopy() && p.orphans()
	case kinds.JobFinished(&p.Status):
		failedByRemoval := p.condition(batchv1.JobFailed) != nil && p.condition(batchv1.JobFailed).Reason == memberRemoved
		return kinds.JobFinished(&c.Status) || failedByRemoval && m.runsCopy() // A finished copy's pods have the logs.
	case p.Job.Annotations[v1.AnnotationMember] != "":
		return p.isRecorded(c)
	}
	return hasStarted(c) || m.Cluster.Name == p.Member && p.isCurrent(c)
}

// memberRemoved is the reason for which a Job fails on the host, and yet is left to finish if its member joins again.
const memberRemoved = "MemberRemoved"

// runsCopy is true if the member's copy has pods, or is about to.
func (m *JobMember) runsCopy() bool {
	return m.Copy != nil && !ptr.Deref(m.Copy.Spec.Suspend, false) && !kinds.JobFinished(&m.Copy.Status) && !m.fenced()
}

func (p *jobPlan) anyConnecting() bool {
	return slices.ContainsFunc(p.Members, func(m JobMember) bool { return m.Contact == Connecting })
}

func (p *jobPlan) orphans() bool { return p.Job.Annotations[v1.AnnotationOrphan] == "true" }

// isRecorded goes by the copy's UID alone, because a Job that is restored on the host has a new UID.
func (p *jobPlan) isRecorded(c *batchv1.Job) bool {
	return c != nil && string(c.UID) == p.Job.Annotations[v1.AnnotationCopyUID]
}

func (p *jobPlan) owns(c *batchv1.Job) bool {
	return c != nil && p.Job != nil && (p.isRecorded(c) || c.Annotations[v1.AnnotationHostUID] == string(p.Job.UID))
}

// isCurrent is true for a copy that was made from the Job as it is now.
func (p *jobPlan) isCurrent(c *batchv1.Job) bool {
	return p.owns(c) && c.DeletionTimestamp == nil && c.Annotations[v1.AnnotationHostGeneration] == strconv.FormatInt(p.Job.Generation, 10)
}

// hasStarted is also true for a copy that was suspended again, whose generation has risen.
func hasStarted(c *batchv1.Job) bool { return !ptr.Deref(c.Spec.Suspend, false) || c.Generation > 1 }

func (p *jobPlan) member(name string) *JobMember {
	if i := slices.IndexFunc(p.Members, func(m JobMember) bool { return m.Cluster.Name == name }); i >= 0 {
		return &p.Members[i]
	}
	return nil
}

func (p *jobPlan) allReadable() bool {
	return !slices.ContainsFunc(p.Members, func(m JobMember) bool { return m.Contact != Answering && !m.fenced() })
}

func (m *JobMember) fenced() bool {
	return slices.ContainsFunc(m.Cluster.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintFenced })
}

func (m *JobMember) writable() bool { return m.Contact == Answering && m.whyUnwritable() == "" }

func (m *JobMember) whyUnwritable() string {
	switch {
	case m.Cluster.Spec.Suspend:
		return "the member is suspended"
	case m.Copy != nil && !kinds.AllowsNamespace(m.Cluster, m.Copy.Namespace):
		return "its allowedNamespaces do not include " + m.Copy.Namespace
	}
	return ""
}

func (m *JobMember) awaitsFence(lead string) string {
	return fmt.Sprintf("%s %s, which cannot be read: %s. If its nodes are off, run: shoal fence %[2]s", lead, m.Cluster.Name, m.Problem)
}
