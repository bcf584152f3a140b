package job

import (
	"context"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// apply writes to the host first. Each of those writes is conditional, so no member is written from an outdated Job.
func (p *pass) apply(ctx context.Context, in scheduler.JobInput, decision scheduler.JobDecision) error {
	copyIn := func(member string) (*cluster.View, *batchv1.Job) {
		view, _ := cluster.Find(p.views, member)
		return &view, in.Members[slices.IndexFunc(in.Members, func(m scheduler.JobMember) bool { return m.Cluster.Name == member })].Copy
	}
	if p.job != nil {
		if err := p.storeStatus(ctx, decision.Status); err != nil {
			return fmt.Errorf("storing the status: %w", err)
		}
		next := p.job.DeepCopy()
		if !decision.NeedsFinalizer {
			controllerutil.RemoveFinalizer(next, v1.Finalizer)
		} else if next.DeletionTimestamp == nil {
			controllerutil.AddFinalizer(next, v1.Finalizer)
		}
		if decision.Step == scheduler.JobRecord {
			_, c := copyIn(decision.Member)
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, v1.AnnotationMember, decision.Member)
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, v1.AnnotationCopyUID, string(c.UID))
		}
		if err := p.storeMetadata(ctx, next); err != nil {
			return fmt.Errorf("storing the finalizer and the record of the copy: %w", err)
		}
		if decision.Step == scheduler.JobRecord && in.Application == nil && kinds.ApplicationOf(p.job) != "" {
			p.c.workloads.SetJobsRanIn(p.application(), decision.Member)
		}
	}

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var errs []error
	switch decision.Step {
	case scheduler.JobCreate:
		view, _ := copyIn(decision.Member)
		errs = append(errs, p.recordOutcome(p.create(ctx, view)))
	case scheduler.JobUpdate:
		view, c := copyIn(decision.Member)
		errs = append(errs, p.recordOutcome(p.update(ctx, view, c)))
	}
	for _, member := range decision.Remove {
		view, c := copyIn(member)
		if err := p.remove(ctx, view, c); err != nil {
			errs = append(errs, fmt.Errorf("deleting the copy in %s: %w", member, err))
		}
	}
	return errors.Join(errs...)
}

func (p *pass) storeStatus(ctx context.Context, status batchv1.JobStatus) error {
	if equality.Semantic.DeepEqual(&p.job.Status, &status) {
		return nil
	}
	before, next := p.job, p.job.DeepCopy()
	next.Status = status
	if err := p.c.host.Status().Patch(ctx, next, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	p.job = next
	// kubectl describe shows a Job's events, but not its conditions.
	if now := scheduled(next); now.Message != scheduled(before).Message {
		kind := corev1.EventTypeNormal
		if now.Status == corev1.ConditionUnknown || now.Status == corev1.ConditionFalse && !slices.Contains(usualWaits, now.Reason) {
			kind = corev1.EventTypeWarning
		}
		p.c.events.Eventf(next, nil, kind, now.Reason, "Schedule", "%s", util.Truncate(now.Message, longestEvent))
	}
	return nil
}

// usualWaits are the reasons for which a Job that is in order has no member.
var usualWaits = []string{"Starting", "Pending", "Suspended"}

// longestEvent is below the 1,024 bytes that an API server accepts.
const longestEvent = 1000

func scheduled(job *batchv1.Job) batchv1.JobCondition {
	return ptr.Deref(kinds.JobCondition(&job.Status, v1.ConditionScheduled), batchv1.JobCondition{})
}

func (p *pass) storeMetadata(ctx context.Context, next *batchv1.Job) error {
	if equality.Semantic.DeepEqual(&p.job.ObjectMeta, &next.ObjectMeta) {
		return nil
	}
	return p.c.host.Patch(ctx, next, client.MergeFromWithOptions(p.job, client.MergeFromWithOptimisticLock{}))
}

func (p *pass) jobsIn(view *cluster.View) batchclient.JobInterface {
	return view.Connection.Kube.BatchV1().Jobs(p.name.Namespace)
}

func (p *pass) create(ctx context.Context, view *cluster.View) error {
	c, options := render.Job(p.job, p.copyKey(view).Name, p.c.dependencies.HostID()), metav1.CreateOptions{FieldManager: v1.FieldManager}
	_, err := p.jobsIn(view).Create(ctx, c, options)
	if !apierrors.IsNotFound(err) {
		return err
	}
	var namespace corev1.Namespace
	if err := p.c.live.Get(ctx, types.NamespacedName{Name: p.name.Namespace}, &namespace); err != nil {
		return err
	}
	if err := view.Connection.CreateNamespace(ctx, namespace.Name, render.CopiedLabels(namespace.Labels)); err != nil {
		return err
	}
	_, err = p.jobsIn(view).Create(ctx, c, options)
	return err
}

// update patches only the copy that was read, and not a later one of its name.
func (p *pass) update(ctx context.Context, view *cluster.View, c *batchv1.Job) error {
	next := render.UpdatedJob(c, p.job)
	if equality.Semantic.DeepEqual(&c.Spec, &next.Spec) {
		return nil
	}
	patch, err := client.MergeFromWithOptions(c, client.MergeFromWithOptimisticLock{}).Data(next)
	if err == nil {
		_, err = p.jobsIn(view).Patch(ctx, c.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: v1.FieldManager})
	}
	return err
}

// remove leaves a copy that may have running pods in place until those are gone.
func (p *pass) remove(ctx context.Context, view *cluster.View, c *batchv1.Job) error {
	policy := metav1.DeletePropagationForeground
	if kinds.JobFinished(&c.Status) {
		policy = metav1.DeletePropagationBackground
	}
	return client.IgnoreNotFound(p.jobsIn(view).Delete(ctx, c.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &c.UID, ResourceVersion: &c.ResourceVersion}, PropagationPolicy: &policy,
	}))
}

// recordOutcome keeps the error of a write for the next status. It returns an error only if the write is to be retried.
func (p *pass) recordOutcome(err error) error {
	failedBefore := p.failure != ""
	switch {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return errChanged
	case err == nil:
		p.failure = ""
	case protocol.OutcomeOf(err) == protocol.Rejected && p.recorded() == "":
		p.refuse(p.member, "it refused the Job: "+err.Error(), false)
		p.c.queue.Add(p.name)
		return nil
	default:
		p.failure = "the last write failed: " + err.Error()
	}
	if failedBefore != (p.failure != "") {
		p.c.queue.Add(p.name)
	}
	return err
}
