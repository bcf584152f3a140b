package protocol

import (
	"slices"
	"time"

	"shoal.dev/shoal/internal/ownership"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// newWorkloadAge bounds how long after its creation a workload can be deleted in spite of its finalizer.
const newWorkloadAge = 10 * time.Minute

// DeletionRecord is the host's proof that it has deleted a workload. The absence of a workload proves nothing, because
// a host that was rebuilt or restored from a backup lacks workloads whose copies must keep running.
type DeletionRecord struct {
	// Generations holds the highest generation mark that the workload owned, for its UID and for each that it took over.
	Generations map[string]int64 `json:"generations"`
	// Orphan is true if the copies are to keep running.
	Orphan bool `json:"orphan,omitempty"`
}

// NewDeletionRecord is for a workload whose deletion is complete, unless DeletionDecision.LeavesCopies is true.
func NewDeletionRecord(w v1.Workload, orphan bool) *DeletionRecord {
	lineage := ownership.LineageOf(w)
	record := &DeletionRecord{Generations: lineage.TookOver(), Orphan: orphan}
	record.Generations[string(w.GetUID())] = lineage.Generation
	return record
}

// RecordOfRacedDeletion takes the last state of a deleted workload, and returns a record if its finalizer did not hold
// it back. That happens when the API server has begun the deletion before Shoal's finalizer is stored. It returns nil
// if someone removed the finalizer, which leaves the copies on purpose, and for an older workload, which can vanish
// in this way only when the host loses data.
func RecordOfRacedDeletion(w v1.Workload, now time.Time) *DeletionRecord {
	skippedFinalizer := w.GetDeletionTimestamp() == nil && slices.Contains(w.GetFinalizers(), v1.Finalizer)
	isNew := w.WorkloadStatus().ObservedGeneration <= 0 || now.Sub(w.GetCreationTimestamp().Time) < newWorkloadAge
	orphan := w.GetAnnotations()[v1.AnnotationOrphan] == "true"
	if !skippedFinalizer || !isNew || ownership.IsFrozen(w) || w.WorkloadSpec().Suspend && !orphan {
		return nil
	}
	return NewDeletionRecord(w, orphan)
}

// Covers is true if the deleted workload owned an object, which must have its name or that of its placeholders. The
// record may be nil.
func (r *DeletionRecord) Covers(o *Object) bool {
	if r == nil || !o.Managed {
		return false
	}
	highest, listed := r.Generations[o.HostUID]
	return listed && o.HostGeneration <= highest
}

// IsStray is true for an object with Shoal's marks that the host's workload of its name, which may be nil, did not
// write or take over. A stray is removed, by DeletionWrite, only if a DeletionRecord covers it.
func IsStray(o *Object, w v1.Workload) bool {
	if o == nil || !o.Managed || o.Deleting {
		return false
	}
	return w == nil || o.HostUID != string(w.GetUID()) && !ownership.LineageOf(w).Owns(o.HostUID, o.HostGeneration)
}

// DeletionWrite removes an object of a deleted workload. It never orphans placeholders, because they serve no traffic.
func DeletionWrite(member string, from *Object, orphan bool) *Write {
	w := &Write{Slot: Slot{Member: member, Placeholders: from.Placeholders}, Condition: Condition{From: from}, Operation: Delete, Intent: "finalize"}
	if orphan && !from.Placeholders {
		w.Operation = Orphan
	}
	return w
}
