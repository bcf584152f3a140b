package ownership

import v1 "shoal.dev/shoal/pkg/apis/v1"

// IsFrozen reports whether a workload must leave its copies alone, because another host object has written one.
func IsFrozen(w v1.Workload) bool { return ActiveFreeze(w, w.WorkloadStatus()) != nil }

// ActiveFreeze returns the freeze in a status of the workload, or nil if there is none or it has ended. A freeze ends
// as soon as the annotation shoal.dev/took-over changes, even if the controller has not yet updated the status.
func ActiveFreeze(w v1.Workload, status *v1.WorkloadStatus) *v1.Freeze {
	if freeze := status.Frozen; freeze != nil && freeze.TookOver == w.GetAnnotations()[v1.AnnotationTookOver] {
		return freeze
	}
	return nil
}
