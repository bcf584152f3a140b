package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Uninstall removes the controller, the CRDs with all their objects, and the roles. It writes to no member, and keeps
// the namespace, which may hold another host's account. It carries on from wherever an earlier run stopped.
func (h Host) Uninstall(ctx context.Context) error {
	if err := h.stopController(ctx); err != nil {
		return err
	}
	h.warnAboutRunningMigrations(ctx)
	crds, err := readManifests(crdFiles)
	if err != nil {
		return err
	}
	// MemberClusters are deleted last. Otherwise a controller that runs outside the host would fail over each member's
	// replicas as that member disappeared.
	members := slices.IndexFunc(crds, func(crd *unstructured.Unstructured) bool { return kindOf(crd) == v1.KindMemberCluster })
	if err := h.removeCRDs(ctx, slices.Concat(crds[:members], crds[members+1:])...); err != nil {
		return err
	}
	if err := h.removeCRDs(ctx, crds[members]); err != nil {
		return err
	}
	// The roles go after the CRDs. Such a controller needs them to see that the CRDs are being deleted, which makes it
	// keep the copies.
	if err := h.removeAll(ctx, rbacFiles); err != nil {
		return err
	}
	if err := h.remove(ctx, KindsRole(nil)); err != nil {
		return err
	}
	if err := h.releaseJobs(ctx); err != nil {
		return err
	}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: controllerName}}
	return client.IgnoreNotFound(h.Client.Delete(ctx, lease))
}

func kindOf(crd *unstructured.Unstructured) string {
	return jsontree.String(crd.Object, "spec", "names", "kind")
}

func (h Host) stopController(ctx context.Context) error {
	if err := h.removeAll(ctx, controllerFiles); err != nil {
		return err
	}
	var pods corev1.PodList
	err := wait.PollUntilContextTimeout(ctx, pollInterval, waitTimeout, true, func(ctx context.Context) (bool, error) {
		err := h.Client.List(ctx, &pods, client.InNamespace(v1.SystemNamespace), client.MatchingLabels{"app.kubernetes.io/name": controllerName})
		return len(pods.Items) == 0, err
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("the controller's pods have not stopped after %v\n"+
			"See why with 'kubectl -n %s get pods', and run 'shoal uninstall' again", waitTimeout, v1.SystemNamespace)
	}
	return err
}

func (h Host) warnAboutRunningMigrations(ctx context.Context) {
	var migrations v1.MigrationList
	if h.Client.List(ctx, &migrations) != nil {
		return
	}
	for _, migration := range migrations.Items {
		if migration.Status.Phase == v1.MigrationRunning {
			h.Warnf("Migration %s/%s stops halfway; look for a spare or missing pod in %s",
				migration.Namespace, migration.Name, migration.Spec.From.Cluster)
		}
	}
}

// releaseJobs lets the Jobs that have not finished be deleted without a controller.
func (h Host) releaseJobs(ctx context.Context) error {
	var jobs batchv1.JobList
	if err := h.Client.List(ctx, &jobs); err != nil {
		return err
	}
	for i := range jobs.Items {
		job := &jobs.Items[i]
		patch := client.StrategicMergeFrom(job.DeepCopy())
		if !controllerutil.RemoveFinalizer(job, v1.Finalizer) {
			continue
		}
		if err := h.Client.Patch(ctx, job, patch); client.IgnoreNotFound(err) != nil {
			return err
		}
		if member := job.Annotations[v1.AnnotationMember]; member != "" {
			h.Warnf("Job %s/%s keeps running in %s, and its status on the host no longer changes", job.Namespace, job.Name, member)
		}
	}
	return nil
}

func (h Host) removeAll(ctx context.Context, files string) error {
	objects, err := readManifests(files)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := h.remove(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (h Host) remove(ctx context.Context, object *unstructured.Unstructured) error {
	err := h.Client.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if err == nil {
		h.Printf("%s deleted\n", objectRef(object))
	}
	return client.IgnoreNotFound(err)
}

// removeCRDs deletes the CRDs before it removes any finalizer, so that no object can be created meanwhile.
func (h Host) removeCRDs(ctx context.Context, crds ...*unstructured.Unstructured) error {
	for _, crd := range crds {
		if err := h.remove(ctx, crd); err != nil {
			return err
		}
	}
	var remaining []string
	err := wait.PollUntilContextTimeout(ctx, pollInterval, waitTimeout, true, func(context.Context) (bool, error) {
		remaining = nil
		for _, crd := range crds {
			found := &metav1.PartialObjectMetadata{}
			found.SetGroupVersionKind(crd.GroupVersionKind())
			if err := h.Client.Get(ctx, client.ObjectKeyFromObject(crd), found); apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return false, err
			}
			blocked, err := h.removeFinalizers(ctx, kindOf(crd))
			if err != nil {
				return false, err
			}
			remaining = slices.Concat(remaining, []string{objectRef(crd)}, blocked)
		}
		return len(remaining) == 0, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("these are still there after %v:\n  %s\nDeal with the finalizers that are not Shoal's, and run 'shoal uninstall' again",
			waitTimeout, strings.Join(remaining, "\n  "))
	}
	return err
}

// removeFinalizers removes Shoal's finalizer from each object of a kind, and lists the objects that have others.
func (h Host) removeFinalizers(ctx context.Context, kind string) (blocked []string, err error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(v1.GroupVersion.WithKind(kind + "List"))
	if err := h.Client.List(ctx, list); meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for i := range list.Items {
		object := &list.Items[i]
		patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if controllerutil.RemoveFinalizer(object, v1.Finalizer) {
			if err := h.Client.Patch(ctx, object, patch); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
				return nil, err
			}
		}
		if len(object.Finalizers) > 0 {
			blocked = append(blocked, fmt.Sprintf("%s %s/%s, held by %s", kind, object.Namespace, object.Name, strings.Join(object.Finalizers, ", ")))
		}
	}
	return blocked, nil
}
