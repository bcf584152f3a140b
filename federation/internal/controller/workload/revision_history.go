package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	changeCause         = "kubernetes.io/change-cause"
	defaultHistoryLimit = 10
	byWorkload          = "workload"
)

func (h *host) watchRevisions(ctx context.Context, informers cache.Informers) error {
	informer, err := informers.GetInformer(ctx, &appsv1.ControllerRevision{})
	if err != nil {
		return err
	}
	h.revisions = informer.(toolscache.SharedIndexInformer).GetIndexer()
	return informer.AddIndexers(toolscache.Indexers{byWorkload: func(object any) ([]string, error) {
		revision := object.(*appsv1.ControllerRevision)
		return []string{revision.Namespace + "/" + revision.Labels[v1.LabelRevisionOf]}, nil
	}, byDeletedCopy: deletedCopies, byDeletedFrom: deletedFrom})
}

func (h *host) revision(namespace, name string) (render.Revision, bool) {
	object, found, _ := h.revisions.GetByKey(namespace + "/" + name)
	if !found {
		return render.Revision{}, false
	}
	revision, err := render.RevisionFrom(object.(*appsv1.ControllerRevision))
	return revision, err == nil
}

// history returns a workload's stored revisions, oldest first.
func (h *host) history(w v1.Workload) []*appsv1.ControllerRevision {
	objects, _ := h.revisions.ByIndex(byWorkload, w.GetNamespace()+"/"+string(w.GetUID()))
	history := make([]*appsv1.ControllerRevision, len(objects))
	for i, object := range objects {
		history[i] = object.(*appsv1.ControllerRevision)
	}
	slices.SortFunc(history, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
	return history
}

// revisionsInUse names the revisions that a status refers to, the last good one first and the newest last.
func revisionsInUse(status *v1.WorkloadStatus) []string {
	var names []string
	add := func(name string) {
		if name != "" && name != status.UpdateRevision && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	add(status.CurrentRevision)
	for i := range status.Clusters {
		add(status.Clusters[i].Revision)
	}
	if status.Rollout != nil {
		for _, update := range status.Rollout.Clusters {
			add(update.Revision)
		}
	}
	return append(names, status.UpdateRevision)
}

// historyChanges puts on the host every revision that a status is about to refer to, and prunes the history.
type historyChanges struct {
	store []numberedRevision
	prune []*appsv1.ControllerRevision
	// newest names the revision that the spec describes, and lastNumber is the highest number afterward.
	newest     string
	lastNumber int64
}

type numberedRevision struct {
	render.Revision
	number int64
}

// planHistory returns the changes for the planned status.
func (s *state) planHistory() historyChanges {
	status := s.Planned.WorkloadStatus()
	history, used := s.c.host.history(s.Stored), revisionsInUse(status)
	changes := historyChanges{newest: status.UpdateRevision, lastNumber: s.lastNumber}
	if len(history) > 0 {
		changes.lastNumber = max(changes.lastNumber, history[len(history)-1].Revision)
	}
	for _, name := range used {
		i := slices.IndexFunc(history, func(r *appsv1.ControllerRevision) bool { return r.Name == name })
		stored := s.storedRevision == name || i >= 0 && (name != changes.newest || history[i].Revision == changes.lastNumber)
		if r := s.scope.revisions.get(name); r != nil && !stored {
			changes.lastNumber++
			changes.store = append(changes.store, numberedRevision{r.Revision, changes.lastNumber})
		}
	}
	s.scope.revisions.keepOnly(used)

	old := slices.DeleteFunc(history, func(r *appsv1.ControllerRevision) bool { return slices.Contains(used, r.Name) })
	limit := int(ptr.Deref(s.Stored.WorkloadSpec().RevisionHistoryLimit, defaultHistoryLimit))
	changes.prune = old[:max(0, len(old)-limit)]
	return changes
}

func (s *state) recordHistory(changes historyChanges) {
	s.storedRevision, s.lastNumber = changes.newest, changes.lastNumber
}

func (h *host) changeHistory(ctx context.Context, w v1.Workload, changes historyChanges) error {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	for _, r := range changes.store {
		if err := h.storeRevision(ctx, w, r.Revision, r.number, r.Name == changes.newest); err != nil {
			return fmt.Errorf("storing revision %s: %w", r.Name, err)
		}
	}
	for _, r := range changes.prune {
		if err := h.deleteRevision(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (h *host) deleteRevision(ctx context.Context, r *appsv1.ControllerRevision) error {
	err := h.kube.AppsV1().ControllerRevisions(r.Namespace).Delete(ctx, r.Name, *metav1.NewRVDeletionPrecondition(r.ResourceVersion))
	if isOutdated(err) {
		return nil
	}
	return err
}

func (h *host) storeRevision(ctx context.Context, w v1.Workload, revision render.Revision, number int64, newest bool) error {
	data, err := revision.Data()
	if err != nil {
		return err
	}
	wanted := &appsv1.ControllerRevision{Data: data, Revision: number, ObjectMeta: metav1.ObjectMeta{
		Name: revision.Name, Namespace: w.GetNamespace(), Labels: map[string]string{v1.LabelRevisionOf: string(w.GetUID())},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(w, v1.GroupVersion.WithKind(w.WorkloadKind()))},
	}}
	if cause := w.GetAnnotations()[changeCause]; cause != "" && newest {
		wanted.Annotations = map[string]string{changeCause: cause}
	}
	revisions := h.kube.AppsV1().ControllerRevisions(w.GetNamespace())
	if _, err = revisions.Create(ctx, wanted, metav1.CreateOptions{FieldManager: v1.FieldManager}); !apierrors.IsAlreadyExists(err) {
		return err
	}

	// The spec has returned to it, or an earlier workload of this name left it. The name stands for the content.
	existing, err := revisions.Get(ctx, revision.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	existing.Revision, existing.Labels, existing.OwnerReferences = number, wanted.Labels, wanted.OwnerReferences
	_, err = revisions.Update(ctx, existing, metav1.UpdateOptions{FieldManager: v1.FieldManager})
	return err
}

// wasOrphaned is true when the garbage collector has removed a revision's owner reference. That is the lasting sign
// of --cascade=orphan, whose finalizer the garbage collector may have removed before Shoal could see it.
func (h *host) wasOrphaned(ctx context.Context, w v1.Workload) (bool, error) {
	stored, err := h.metadata.Resource(appsv1.SchemeGroupVersion.WithResource("controllerrevisions")).Namespace(w.GetNamespace()).
		List(ctx, metav1.ListOptions{LabelSelector: v1.LabelRevisionOf + "=" + string(w.GetUID())})
	if err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return slices.ContainsFunc(stored.Items, func(r metav1.PartialObjectMetadata) bool { return !metav1.IsControlledBy(&r, w) }), nil
}
