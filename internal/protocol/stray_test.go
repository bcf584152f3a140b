package protocol_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// successor is generation 2 of the workload "new", which took over generation 5 of "old".
func successor() *v1.FleetDeployment {
	return &v1.FleetDeployment{ObjectMeta: metav1.ObjectMeta{UID: "new", Generation: 2, Finalizers: []string{v1.Finalizer},
		Annotations: map[string]string{v1.AnnotationTookOver: "old/5"}}}
}

func TestStraysAndTheirRecords(t *testing.T) {
	marked := func(uid string, generation int64) *protocol.Object {
		return &protocol.Object{Managed: true, Copy: scheduler.Copy{HostUID: uid, HostGeneration: generation}}
	}
	record := protocol.NewDeletionRecord(successor(), false)
	for name, test := range map[string]struct {
		object                       *protocol.Object
		strayBeside, covered, isOurs bool
	}{
		"its own copy":                        {marked("new", 7), false, true, true},
		"a copy that it took over":            {marked("old", 5), false, true, true},
		"written after the host's backup":     {marked("new", 8), false, false, true},
		"written after it was taken over":     {marked("old", 6), true, false, true},
		"of a workload that this host lacked": {marked("other", 1), true, false, true},
		"orphaned":                            {&protocol.Object{}, false, false, false},
	} {
		if got := protocol.IsStray(test.object, successor()); got != test.strayBeside {
			t.Errorf("%s: beside the workload, stray is %v", name, got)
		}
		if got := protocol.IsStray(test.object, nil); got != test.isOurs {
			t.Errorf("%s: without a workload, stray is %v", name, got)
		}
		if got := record.Covers(test.object); got != test.covered {
			t.Errorf("%s: covered is %v", name, got)
		}
		if (*protocol.DeletionRecord)(nil).Covers(test.object) {
			t.Errorf("%s: covered without a record", name)
		}
	}
}

func TestRecordOfRacedDeletion(t *testing.T) {
	now := time.Now()
	for name, test := range map[string]struct {
		edit             func(*v1.FleetDeployment)
		recorded, orphan bool
	}{
		"just created":                   {func(*v1.FleetDeployment) {}, true, false},
		"to be orphaned":                 {func(w *v1.FleetDeployment) { w.Annotations[v1.AnnotationOrphan] = "true" }, true, true},
		"created while no Shoal ran":     {func(w *v1.FleetDeployment) { w.CreationTimestamp.Reset(); w.Status.ObservedGeneration = -1 }, true, false},
		"old, and lost from storage":     {func(w *v1.FleetDeployment) { w.CreationTimestamp.Reset() }, false, false},
		"its finalizer was removed":      {func(w *v1.FleetDeployment) { w.Finalizers = nil }, false, false},
		"its finalizer did hold it back": {func(w *v1.FleetDeployment) { w.DeletionTimestamp = &metav1.Time{Time: now} }, false, false},
		"suspended":                      {func(w *v1.FleetDeployment) { w.Spec.Suspend = true }, false, false},
		"frozen":                         {func(w *v1.FleetDeployment) { w.Status.Frozen = &v1.Freeze{TookOver: "old/5"} }, false, false},
	} {
		w := successor()
		w.CreationTimestamp, w.Status.ObservedGeneration = metav1.NewTime(now.Add(-time.Second)), 2
		test.edit(w)
		if record := protocol.RecordOfRacedDeletion(w, now); (record != nil) != test.recorded || record != nil && record.Orphan != test.orphan {
			t.Errorf("%s: the record is %+v", name, record)
		}
	}
}
