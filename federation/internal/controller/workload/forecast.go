package workload

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// Prediction is the plan of one workload, with the room that it saw.
type Prediction struct {
	Status v1.WorkloadStatus
	Rooms  map[string]scheduler.Room
}

// Predict plans workloads as the controller would, against one copy of the members' room. It returns a prediction
// for each, in their order.
func Predict(views []cluster.View, workloads []v1.Workload, revisions []appsv1.ControllerRevision, dependencies lacker) []Prediction {
	ledgers := map[string]*capacity.Cache{}
	for _, view := range views {
		if view.Contact == scheduler.Answering {
			ledgers[view.Name] = view.Capacity.Clone()
		}
	}
	stored := revisionFinder(revisions)
	subjects, order := make([]subject, len(workloads)), make([]int, len(workloads))
	look := func(s *subject) *survey {
		v := s.survey(views, dependencies)
		for i := range v.sightings {
			v.sightings[i].ledger = ledgers[v.sightings[i].Name]
		}
		return v
	}

	// The controller's reservations are rebuilt first, or a workload could be given room that another is about to fill.
	for i, w := range workloads {
		s := &subjects[i]
		s.catalog.stored, order[i] = stored, i
		s.follow(w)
		v := look(s)
		var claims []scheduler.Claim
		for _, entry := range w.WorkloadStatus().Clusters {
			if seen, _ := v.find(entry.Name); seen != nil {
				claims = append(claims, scheduler.Claim{Member: entry.Name, Replicas: entry.DesiredReplicas - entry.PendingReplicas,
					Placeholders: entry.Placeholders})
			}
		}
		s.reserve(v, claims)
		if i := slices.IndexFunc(v.sightings, func(seen sighting) bool { return seen.query.Requirements != nil }); i >= 0 {
			s.priority = v.sightings[i].ledger.Priority(v.sightings[i].query.Requirements)
		}
	}

	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(subjects[b].priority, subjects[a].priority) })
	predictions := make([]Prediction, len(workloads))
	for _, i := range order {
		v := look(&subjects[i])
		predictions[i] = Prediction{Status: subjects[i].plan(v).Status, Rooms: map[string]scheduler.Room{}}
		for _, entry := range predictions[i].Status.Clusters {
			if seen, m := v.find(entry.Name); seen != nil && seen.query.Requirements != nil {
				predictions[i].Rooms[entry.Name] = m.Room
			}
		}
	}
	return predictions
}

func revisionFinder(revisions []appsv1.ControllerRevision) func(namespace, name string) (render.Revision, bool) {
	byName := make(map[[2]string]*appsv1.ControllerRevision, len(revisions))
	for i := range revisions {
		byName[[2]string{revisions[i].Namespace, revisions[i].Name}] = &revisions[i]
	}
	return func(namespace, name string) (render.Revision, bool) {
		stored := byName[[2]string{namespace, name}]
		if stored == nil {
			return render.Revision{}, false
		}
		revision, err := render.RevisionFrom(stored)
		return revision, err == nil
	}
}
