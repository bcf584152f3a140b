package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/lru"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// recordLifetime is the age of the oldest backup of a member whose deleted workloads Shoal still removes.
	recordLifetime = 30 * 24 * time.Hour
	// maxRecordsPerNamespace keeps one tenant from filling the host's storage.
	maxRecordsPerNamespace = 1000
	pruneInterval          = time.Minute
	// recentRecords is how many records and searches are remembered beside the host's cache.
	recentRecords = 100_000
	// maxTookOverBytes is ample for the hosts that a workload has really taken over from. A tenant can list any number.
	maxTookOverBytes = 4096

	byDeletedCopy = "deletedCopy"
	byDeletedFrom = "deletedFrom"
)

// deletionRecords keeps a protocol.DeletionRecord of each deleted workload, as a ControllerRevision in shoal-system.
// There no tenant can write it, it outlasts the workload's namespace, and it is in the same backups as the workloads.
type deletionRecords struct {
	c *Controller
	// recent holds, by copyID, the records that the host's cache may not have yet. It holds a nil record for a copy
	// whose workload's deletion was searched for in vain.
	recent *lru.Cache
	// unstored holds the records of workloads that are already gone.
	unstored workqueue.TypedRateLimitingInterface[*appsv1.ControllerRevision]
}

// storedRecord limits a record to the names of its workload's copy and placeholders. Otherwise a tenant could have any
// stray deleted, by listing its UID in shoal.dev/took-over.
type storedRecord struct {
	protocol.DeletionRecord
	Objects []v1.StrayObject `json:"objects"`
}

// copyID identifies the objects of one name that one host object has written.
func copyID(key capacity.WorkloadKey, hostUID string) string {
	return key.Kind + "/" + key.Namespace + "/" + key.Name + "/" + hostUID
}

func (r *storedRecord) copyIDs() (ids []string) {
	for uid := range r.Generations {
		for _, object := range r.Objects {
			ids = append(ids, copyID(capacity.WorkloadKey(object), uid))
		}
	}
	return ids
}

func newDeletionRecords(c *Controller) *deletionRecords {
	return &deletionRecords{c: c, recent: lru.New(recentRecords), unstored: workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[*appsv1.ControllerRevision](100*time.Millisecond, time.Minute))}
}

// covering returns the record that covers an object, or nil. A record that orphans it wins.
func (r *deletionRecords) covering(key capacity.WorkloadKey, o *protocol.Object) (found *protocol.DeletionRecord) {
	recent, _ := r.recent.Get(copyID(key, o.HostUID))
	record, _ := recent.(*protocol.DeletionRecord)
	candidates := []*protocol.DeletionRecord{record}
	stored, _ := r.c.host.revisions.ByIndex(byDeletedCopy, copyID(key, o.HostUID))
	for _, object := range stored {
		candidates = append(candidates, &recordIn(object.(*appsv1.ControllerRevision)).DeletionRecord)
	}
	for _, record := range candidates {
		if record.Covers(o) && (found == nil || record.Orphan) {
			found = record
		}
	}
	return found
}

// add returns once the record is stored.
func (r *deletionRecords) add(ctx context.Context, w v1.Workload, record *protocol.DeletionRecord) error {
	return r.store(ctx, r.remember(w, record))
}

// addIfRaced takes the last state of a workload that is gone.
func (r *deletionRecords) addIfRaced(w v1.Workload) {
	if record := protocol.RecordOfRacedDeletion(w, r.c.clock.Now()); record != nil {
		r.unstored.Add(r.remember(w, record))
	}
}

// remember returns the record in the form in which it is stored.
func (r *deletionRecords) remember(w v1.Workload, record *protocol.DeletionRecord) *appsv1.ControllerRevision {
	if len(w.GetAnnotations()[v1.AnnotationTookOver]) > maxTookOverBytes {
		maps.DeleteFunc(record.Generations, func(uid string, _ int64) bool { return uid != string(w.GetUID()) })
	}
	stored := storedRecord{*record, []v1.StrayObject{v1.StrayObject(KeyOf(w)), v1.StrayObject(placeholdersKeyOf(w))}}
	for _, id := range stored.copyIDs() {
		r.recent.Add(id, record)
	}
	name := "deleted-"
	if record.Orphan {
		name = "orphaned-"
	}
	data, _ := json.Marshal(stored) // It has only strings, numbers and a boolean.
	return &appsv1.ControllerRevision{Data: runtime.RawExtension{Raw: data}, ObjectMeta: metav1.ObjectMeta{
		Namespace: v1.SystemNamespace, Name: name + string(w.GetUID()),
		Labels:      map[string]string{v1.LabelRevisionOf: string(w.GetUID()), v1.LabelDeletedFrom: w.GetNamespace()},
		Annotations: map[string]string{changeCause: fmt.Sprintf("%s %s was deleted", w.WorkloadKind(), w.GetName())},
	}}
}

func (r *deletionRecords) store(ctx context.Context, stored *appsv1.ControllerRevision) error {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	_, err := r.c.host.kube.AppsV1().ControllerRevisions(stored.Namespace).Create(ctx, stored, metav1.CreateOptions{FieldManager: v1.FieldManager})
	if err == nil || apierrors.IsAlreadyExists(err) {
		return nil
	}
	if protocol.OutcomeOf(err) == protocol.Rejected || apierrors.IsForbidden(err) {
		// A quota, or the removal of shoal-system, must not keep workloads from being deleted.
		r.c.log.Error(err, "Could not record the deletion of a workload", "record", stored.Name)
		return nil
	}
	return err
}

// run stores and prunes records until ctx ends.
func (r *deletionRecords) run(ctx context.Context) {
	defer context.AfterFunc(ctx, r.unstored.ShutDown)()
	go wait.UntilWithContext(ctx, r.prune, pruneInterval)
	for stored, shutdown := r.unstored.Get(); !shutdown; stored, shutdown = r.unstored.Get() {
		if r.store(ctx, stored) == nil {
			r.unstored.Forget(stored)
		} else {
			r.unstored.AddRateLimited(stored)
		}
		r.unstored.Done(stored)
	}
}

func (r *deletionRecords) prune(ctx context.Context) {
	for _, namespace := range r.c.host.revisions.ListIndexFuncValues(byDeletedFrom) {
		objects, _ := r.c.host.revisions.ByIndex(byDeletedFrom, namespace)
		now := r.c.clock.Now()
		age := func(object any) time.Duration {
			return now.Sub(object.(*appsv1.ControllerRevision).CreationTimestamp.Time)
		}
		slices.SortFunc(objects, func(a, b any) int { return cmp.Compare(age(a), age(b)) })
		for i, object := range objects {
			if (i >= maxRecordsPerNamespace || age(object) > recordLifetime) && r.c.host.deleteRevision(ctx, object.(*appsv1.ControllerRevision)) != nil {
				return // The next round tries again.
			}
		}
	}
}

// recordIn returns nil for a ControllerRevision that is no record.
func recordIn(stored *appsv1.ControllerRevision) *storedRecord {
	record := &storedRecord{}
	if stored.Namespace != v1.SystemNamespace || stored.Labels[v1.LabelDeletedFrom] == "" || json.Unmarshal(stored.Data.Raw, record) != nil {
		return nil
	}
	return record
}

func deletedCopies(object any) ([]string, error) {
	if record := recordIn(object.(*appsv1.ControllerRevision)); record != nil {
		return record.copyIDs(), nil
	}
	return nil, nil
}

func deletedFrom(object any) ([]string, error) {
	if stored := object.(*appsv1.ControllerRevision); recordIn(stored) != nil {
		return []string{stored.Labels[v1.LabelDeletedFrom]}, nil
	}
	return nil, nil
}
