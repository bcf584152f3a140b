// Package migration carries out Migrations.
//
// Each pass reads the live state, makes one pure decision, sends its writes and records it. A pod is moved in one of
// three ways (surge.go, recreate.go and gate.go); replicas are moved by the scheduler, on request (replicas.go).
package migration

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"shoal.dev/shoal/federation/internal/cluster"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	atOnce = time.Millisecond
	// retryAfter follows an error. It is fixed, so that a deadline is never slept through.
	retryAfter = time.Second
)

type reconciler struct {
	// host reads from the cache. Whatever leads to a write is read through live.
	host    client.Client
	live    client.Reader
	events  events.EventRecorder
	fleet   *cluster.Fleet
	watches *watches
	slots   slots
	// starting is held from the last look for a conflict until the start is recorded.
	starting sync.Mutex
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	select {
	case <-r.fleet.Loaded():
	case <-ctx.Done():
		return reconcile.Result{}, nil
	}
	if request.Name == "" {
		return reconcile.Result{}, r.sweep(ctx, request.Namespace)
	}
	m := &v1.Migration{}
	err := r.host.Get(ctx, request.NamespacedName, m)
	if err == nil && (!settled(m) || controllerutil.ContainsFinalizer(m, v1.Finalizer)) {
		m = &v1.Migration{}
		err = r.live.Get(ctx, request.NamespacedName, m)
	}
	var wake time.Duration
	if err == nil {
		wake, err = r.attend(ctx, m)
	}
	if apierrors.IsNotFound(err) || settled(m) {
		r.watches.stop(request.NamespacedName)
	}
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: atOnce}, nil
	}
	return reconcile.Result{RequeueAfter: wake}, client.IgnoreNotFound(err)
}

func (r *reconciler) attend(ctx context.Context, m *v1.Migration) (wake time.Duration, err error) {
	if settled(m) {
		if err := r.setFinalizer(ctx, m, controllerutil.RemoveFinalizer); err != nil {
			return 0, err
		}
		return r.prune(ctx, m)
	}
	if m.DeletionTimestamp == nil {
		if err := r.setFinalizer(ctx, m, controllerutil.AddFinalizer); err != nil {
			return 0, err
		}
	}

	before := m.DeepCopy()
	d := r.advance(ctx, m)
	if d.step == stepChecked {
		r.starting.Lock()
		defer r.starting.Unlock()
		queued, err := awaitTurn(ctx, r.live, m)
		if err != nil {
			return 0, err
		}
		if queued != nil {
			d = *queued
		}
	}
	record(m, d, time.Now())
	if err := r.save(ctx, before, m); err != nil {
		return 0, err
	}
	if d.verdict != wait {
		return atOnce, nil
	}
	if m.Status.Failure == nil && m.Status.StartTime != nil {
		d = d.atMost(time.Until(m.Status.StartTime.Add(timeoutOf(m))))
	}
	return d.wake, nil
}

// advance makes one decision and sends its writes.
func (r *reconciler) advance(ctx context.Context, m *v1.Migration) decision {
	if f := interruption(m, time.Now()); f != nil {
		return decision{failure: f}
	}
	if m.Spec.Workload != nil {
		m.Status.Subject = subjectOf(*m.Spec.Workload)
	}
	if !hasStep(m, stepChecked) {
		queued, err := awaitTurn(ctx, r.host, m)
		if err != nil {
			return retry(err)
		}
		if queued != nil {
			return *queued
		}
		if m.Status.StartTime == nil {
			m.Status.StartTime = new(metav1.NowMicro())
		}
	}
	move := r.movePod
	if m.Spec.Workload != nil {
		move = r.moveReplicas
	}
	d, err := move(ctx, m)
	if f, final := errors.AsType[*failure](err); final && m.Status.Failure == nil {
		return decision{failure: f}
	}
	if err != nil {
		log.FromContext(ctx).V(1).Info("Will try again", "cause", brief(err))
		d = retry(err)
	}
	if m.Status.Failure != nil && d.verdict == wait {
		return r.boundUndo(m, d)
	}
	return d
}

func retry(err error) decision {
	if apierrors.IsConflict(err) {
		return decision{verdict: wait, wake: 10 * atOnce}
	}
	return decision{verdict: wait, message: "trying again: " + brief(err), wake: retryAfter}
}

func (r *reconciler) save(ctx context.Context, before, m *v1.Migration) error {
	if equality.Semantic.DeepEqual(before.Status, m.Status) {
		return nil
	}
	if err := r.host.Status().Update(ctx, m); err != nil {
		return err
	}
	tell := func(reason, message string, bad bool) {
		kind := corev1.EventTypeNormal
		if bad {
			kind = corev1.EventTypeWarning
		}
		log.FromContext(ctx).Info(reason, "message", message)
		r.events.Eventf(m, nil, kind, reason, "Move", "%.1000s", message)
	}
	for _, step := range m.Status.Steps[len(before.Status.Steps):] {
		tell(step.Name, step.Message, step.Name == stepUndoing)
	}
	if finished(m) && before.Status.Message != m.Status.Message {
		tell(string(m.Status.Phase), m.Status.Message, m.Status.Phase == v1.MigrationFailed)
	}
	return nil
}

func (r *reconciler) setFinalizer(ctx context.Context, m *v1.Migration, change func(client.Object, string) bool) error {
	before := m.DeepCopy()
	if !change(m, v1.Finalizer) {
		return nil
	}
	return r.host.Patch(ctx, m, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (r *reconciler) prune(ctx context.Context, m *v1.Migration) (wake time.Duration, err error) {
	if m.DeletionTimestamp != nil || m.Status.CompletionTime == nil {
		return 0, nil
	}
	if left := time.Until(m.Status.CompletionTime.Add(keepFinished)); left > 0 {
		return left, nil
	}
	return 0, r.host.Delete(ctx, m, client.Preconditions{UID: &m.UID})
}

// uninstalling tells a Migration that goes with its CRD from one that was cancelled.
func (r *reconciler) uninstalling(ctx context.Context, m *v1.Migration) (bool, error) {
	if m.DeletionTimestamp == nil {
		return false, nil
	}
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
	err := r.live.Get(ctx, client.ObjectKey{Name: "migrations." + v1.GroupVersion.Group}, crd)
	return crd.DeletionTimestamp != nil, err
}
