package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

const noRights = "Shoal's account has no right to Jobs there; run shoal join again"

// errChanged ends a reconcile that has read something that is out of date by now.
var errChanged = errors.New("the Job or its copy has changed")

// observe reads the Job, then its copies, and then the Job again. Without the first read, a copy that is created and
// recorded meanwhile would seem to be lost. Without the second, a copy that another leader has just recorded would be deleted.
func (p *pass) observe(ctx context.Context) (in scheduler.JobInput, err error) {
	if p.job, err = p.readJob(ctx); err != nil {
		return in, err
	}
	p.resetIfJobReplaced()
	in = scheduler.JobInput{Now: time.Now(), Job: p.job, Previous: p.member}
	if p.recorded() == "" {
		p.retryAt = p.checkFailures()
	}
	for i := range p.views {
		in.Members = append(in.Members, p.observeMember(ctx, &p.views[i]))
	}
	if slices.ContainsFunc(in.Members, func(m scheduler.JobMember) bool { return m.Copy != nil }) {
		again, err := p.readJob(ctx)
		if err != nil {
			return in, err
		}
		if versionOf(again) != versionOf(p.job) {
			return in, errChanged
		}
	}

	if p.job != nil && p.recorded() == "" && kinds.ApplicationOf(p.job) != "" {
		in.Application = &v1.FleetApplication{}
		if err = p.c.live.Get(ctx, p.application(), in.Application); apierrors.IsNotFound(err) {
			in.Application, err = nil, nil
		}
		in.JobsRanIn = p.c.workloads.JobsRanIn(p.application())
	}
	return in, err
}

// readJob returns nil unless the host has a Job of this name for Shoal to run.
func (p *pass) readJob(ctx context.Context) (*batchv1.Job, error) {
	job := &batchv1.Job{}
	if err := p.c.live.Get(ctx, p.name, job); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if lostManagedBy(job) {
		p.c.events.Eventf(job, nil, corev1.EventTypeWarning, "NotManaged", "Schedule", "This Job has no spec.managedBy, so Shoal does not "+
			"run it in a member. Create it again with spec.managedBy: %s. A host older than Kubernetes 1.32 drops that field, and must be "+
			"upgraded first", v1.JobManagedBy)
	}
	if !kinds.ManagesJob(job) {
		return nil, nil
	}
	return job, nil
}

func versionOf(job *batchv1.Job) string {
	if job == nil {
		return ""
	}
	return job.ResourceVersion
}

func (p *pass) observeMember(ctx context.Context, view *cluster.View) scheduler.JobMember {
	m := scheduler.JobMember{Cluster: view.Cluster, Contact: view.Contact, Problem: view.Problem}
	if m.Contact != scheduler.Answering {
		return m
	}
	refused, retried := p.refusals[view.Name]
	if m.Retried = retried; time.Now().Before(refused.until) {
		p.retryAt = util.Earliest(p.retryAt, refused.until)
		if refused.mayPass {
			m.Failure = refused.message
		} else {
			m.Refusal = refused.message
		}
	}
	key := p.copyKey(view)
	if view.Name == p.member {
		m.HasDependencies, m.Note, m.Pods = p.dependencies.ready, util.JoinNonEmpty(p.failure, p.dependencies.note), view.Capacity.Pods(key)
	}

	listed, err := p.c.copies.has(view, types.NamespacedName{Namespace: key.Namespace, Name: key.Name})
	if view.Name == p.recorded() || err == nil && (listed || view.Name == p.member) {
		// No event tells of a copy that has the label of an earlier host.
		unwatched := view.Name == p.recorded() && (err != nil || !listed) && !kinds.JobFinished(&p.job.Status)
		if err = p.readCopy(ctx, view, &m); err != nil || unwatched {
			p.retryAt = util.Earliest(p.retryAt, time.Now().Add(readRetry))
		}
	}
	switch {
	case errors.Is(err, errNotListed):
		m.Contact, m.Problem = scheduler.Connecting, err.Error()
	case apierrors.IsForbidden(err):
		m.Contact, m.Problem, m.Refusal = scheduler.Unreadable, noRights, noRights
	case err != nil:
		m.Contact, m.Problem = scheduler.Unreadable, err.Error()
	}
	return m
}

// readRetry is how soon a copy that could not be read, or is not watched, is read again.
const readRetry = 5 * time.Second

func (p *pass) readCopy(ctx context.Context, view *cluster.View, m *scheduler.JobMember) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := p.jobsIn(view).Get(ctx, p.copyKey(view).Name, metav1.GetOptions{})
	switch {
	case err != nil:
		return client.IgnoreNotFound(err)
	// A host that was rebuilt has another ID, and knows its Job's copy by the UID that it has recorded.
	case found.Labels[v1.LabelJobHost] == p.c.dependencies.HostID(), p.job != nil && p.job.Annotations[v1.AnnotationCopyUID] == string(found.UID):
		m.Copy = found
	default:
		m.Refusal = fmt.Sprintf("it has a Job %s that is not from this host; delete that, or rename this one", found.Name)
		p.refuse(view.Name, m.Refusal, false)
		p.retryAt = util.Earliest(p.retryAt, p.refusals[view.Name].until)
	}
	return nil
}

// copyKey identifies the Job's copy and its pods in a member.
func (p *pass) copyKey(view *cluster.View) capacity.WorkloadKey { return p.c.copyKey(p.name, view) }

func (c *Controller) copyKey(job types.NamespacedName, view *cluster.View) capacity.WorkloadKey {
	return capacity.WorkloadKey{Kind: kinds.Job, Namespace: job.Namespace, Name: render.JobName(job.Name, view.ClusterID == c.dependencies.HostID())}
}
