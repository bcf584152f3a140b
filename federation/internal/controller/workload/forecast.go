package workload

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// Prediction is the plan of one workload, with the room that it saw.
type Prediction struct {
	Status v1.WorkloadStatus
	Rooms  map[string]scheduler.Room
	// Required holds, for each member that is to start pods, the objects without which they would not start.
	Required map[string][]podspec.Reference
}

// Predict plans workloads as the controller would, against one copy of the members' room. It returns a prediction
// for each, in their order.
func Predict(now time.Time, views []cluster.View, workloads []v1.Workload, revisions []appsv1.ControllerRevision,
	dependencies dependencyChecker,
) []Prediction {
	rooms := map[string]*capacity.Cache{}
	for _, view := range views {
		if view.Contact == scheduler.Answering {
			rooms[view.Name] = view.Capacity.Clone()
		}
	}
	observe := func(s *scope) *snapshot {
		snap := s.observe(now, views, dependencies, func(view *cluster.View, o *protocol.Object) bool {
			pending, _ := view.DeletionPending(o.HostUID)
			return pending
		})
		for i := range snap.observed {
			snap.observed[i].room = rooms[snap.observed[i].Name]
		}
		return snap
	}

	// The controller's reservations are rebuilt first, or a workload could be given room that another is about to fill.
	load := revisionFinder(revisions)
	scopes, order := make([]scope, len(workloads)), make([]int, len(workloads))
	predictions := make([]Prediction, len(workloads))
	// attempt does for a workload that cannot be planned what a pass does.
	attempt := func(i int, step func(*scope)) {
		obstacle := protocol.InvalidSpec(workloads[i])
		defer func() {
			if value := recover(); value != nil {
				obstacle = protocol.InternalError(value)
			}
			if obstacle != nil {
				predictions[i] = Prediction{Status: *obstacle.StatusOf(workloads[i], now)}
			}
		}()
		if obstacle == nil {
			step(&scopes[i])
		}
	}
	for i, w := range workloads {
		scopes[i], order[i] = newScope(w, load), i
		attempt(i, func(s *scope) {
			s.update(w)
			s.reserveFromStatus(observe(s))
		})
	}

	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scopes[b].priority, scopes[a].priority) })
	for _, i := range order {
		attempt(i, func(s *scope) { predictions[i] = s.predict(observe(s)) })
	}
	return predictions
}

func (s *scope) predict(snap *snapshot) Prediction {
	decision := s.plan(snap)
	prediction := Prediction{Status: decision.Status, Rooms: map[string]scheduler.Room{}, Required: map[string][]podspec.Reference{}}
	for _, entry := range prediction.Status.Clusters {
		m, found := snap.Index(entry.Name)
		if !found || snap.observed[m].query.Requirements == nil {
			continue
		}
		prediction.Rooms[entry.Name] = snap.Members[m].Room
		revision := protocol.RoomRevision(s.workload, s.revisions.target, entry.Name, snap.Objects[m].Copy)
		if i := slices.IndexFunc(decision.Steps, func(step scheduler.Step) bool { return step.Member == entry.Name }); i >= 0 {
			revision = decision.Steps[i].Revision
		}
		if rendered := s.revisions.render(revision, snap.Members[m].Cluster); rendered.usable() && entry.DesiredReplicas > entry.Replicas {
			prediction.Required[entry.Name] = podspec.Required(s.workload, *rendered.base.Template())
		}
	}
	return prediction
}

// reserveFromStatus reserves the shares in the workload's status, and finds its priority even if it has no share yet.
func (s *scope) reserveFromStatus(snap *snapshot) {
	var reservations []scheduler.Claim
	for _, entry := range s.workload.WorkloadStatus().Clusters {
		if _, found := snap.Index(entry.Name); found {
			reservations = append(reservations, scheduler.Claim{Member: entry.Name, Replicas: entry.DesiredReplicas - entry.PendingReplicas,
				Placeholders: entry.Placeholders})
		}
	}
	s.reserve(snap, reservations)
	if i := slices.IndexFunc(snap.observed, func(m observedMember) bool { return m.query.Requirements != nil }); i >= 0 {
		s.priority = snap.observed[i].room.Priority(snap.observed[i].query.Requirements)
	}
}

func revisionFinder(revisions []appsv1.ControllerRevision) revisionLoader {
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
