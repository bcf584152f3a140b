package protocol

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// follow gives Stored and Planned the policies that apply to the host object.
func (s *State) follow(w v1.Workload, application *v1.FleetApplication) {
	if application == nil && s.Application == nil {
		return
	}
	applies := kinds.InApplication(w, application).WorkloadSpec()
	replace := func(w v1.Workload) v1.Workload {
		w = kinds.Of(w).ShallowCopy(w)
		w.WorkloadSpec().Placement, w.WorkloadSpec().Rollout = applies.Placement, applies.Rollout
		return w
	}
	s.Stored, s.Planned, s.Application = replace(s.Stored), replace(s.Planned), application
}

// Part describes the workload to its application's plan.
func (s *State) Part(in scheduler.Input) scheduler.Part {
	part := scheduler.Part{Input: in}
	if stored := s.Stored.WorkloadStatus().Application; stored != nil {
		part.StoredChoice = stored.Choice
	}
	return part
}

// ApplicationState is what one pass over an application leaves for the next. The zero value is that of an application
// not seen before.
type ApplicationState struct {
	// Stored is the host object as the watch last showed it.
	Stored *v1.FleetApplication
	// Planned is Stored with the status of the last plan. The workloads follow it before it is stored, so that they fail over
	// while the host is down. That is safe because no member is released until the choice is stored.
	Planned *v1.FleetApplication

	// sent holds the statuses that were sent in place of Stored's. written is true once one is known to have replaced it.
	sent    []*v1.ApplicationStatus
	written bool
}

// Sync takes in the host object from the watch. A planned status is kept, unless someone else has written the status.
func (a *ApplicationState) Sync(observed *v1.FleetApplication) {
	if a.Stored != nil && a.Stored.UID == observed.UID && a.Stored.ResourceVersion == observed.ResourceVersion {
		return
	}
	planned := *observed
	if a.Stored != nil && a.Stored.UID == observed.UID {
		same := func(status *v1.ApplicationStatus) bool { return equality.Semantic.DeepEqual(status, &observed.Status) }
		if same(&a.Stored.Status) || slices.ContainsFunc(a.sent, same) {
			planned.Status = a.Planned.Status
		}
	}
	*a = ApplicationState{Stored: observed, Planned: &planned}
}

// Plan fills in the input's application, and keeps the decision's status. Planned is replaced only if that has changed.
func (a *ApplicationState) Plan(in scheduler.ApplicationInput, plan func(scheduler.ApplicationInput) scheduler.ApplicationDecision) scheduler.ApplicationDecision {
	in.Application, in.StoredChoice = a.Planned, a.Stored.Status.Choice
	decision := plan(in)
	if !equality.Semantic.DeepEqual(&decision.Status, &a.Planned.Status) {
		a.Planned = new(*a.Planned)
		a.Planned.Status = decision.Status
	}
	return decision
}

// BeginStore returns the status that is to replace that of Stored by compare-and-swap. It returns nil if there is
// nothing to write, or if the event of the last write has yet to come.
func (a *ApplicationState) BeginStore() *v1.ApplicationStatus {
	status := &a.Planned.Status
	if a.written || equality.Semantic.DeepEqual(status, &a.Stored.Status) {
		return nil
	}
	if !slices.Contains(a.sent, status) {
		// Forgetting an old one costs at most a plan from the stored status.
		a.sent = append(a.sent[max(0, len(a.sent)-maxSent):], status)
	}
	return status
}

// maxSent bounds the memory of an application while the host is down.
const maxSent = 8

// FinishStore records that the status has replaced that of the given host object, which now has this version. A write
// that changes nothing keeps the version, and has no event.
func (a *ApplicationState) FinishStore(replaced *v1.FleetApplication, version string) {
	a.written = a.Stored == replaced && version != replaced.ResourceVersion
}

// AffectsWorkloads is true when an application has changed in what its workloads' plans read. Either may be nil.
func AffectsWorkloads(before, after *v1.FleetApplication) bool {
	return before != after && !equality.Semantic.DeepEqual(readByWorkloads(before), readByWorkloads(after))
}

func readByWorkloads(application *v1.FleetApplication) *v1.FleetApplication {
	if application == nil {
		return nil
	}
	read := &v1.FleetApplication{Spec: application.Spec, Status: *application.Status.DeepCopy()}
	read.Generation, read.Status.Conditions = application.Generation, nil
	for i := range read.Status.Workloads {
		read.Status.Workloads[i].Ready = false
	}
	for i := range read.Status.Clusters {
		read.Status.Clusters[i].Message = ""
	}
	return read
}
