package workload

import (
	"cmp"
	"slices"
	"time"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// subject is a workload as it is planned, by the controller and by a forecast alike.
type subject struct {
	key, placeholders capacity.WorkloadKey
	// workload has, as its status, the memory that the last plan left.
	workload v1.Workload
	catalog  catalog
	// claimed holds the ledgers in which the workload has room reserved.
	claimed  []*capacity.Cache
	priority int32
}

// lacker knows which local dependencies a member lacks.
type lacker interface {
	Lacks(key capacity.WorkloadKey, w v1.Workload, m cluster.View) (missing string, known bool)
}

func (s *subject) follow(w v1.Workload) {
	if s.workload == nil {
		s.key, s.placeholders = KeyOf(w), placeholdersOf(w)
	}
	s.workload = w
	s.catalog.update(w)
}

// survey reads all that a plan needs from the members' caches, but for their room.
func (s *subject) survey(views []cluster.View, dependencies lacker) *survey {
	v := emptySurvey(len(views))
	v.Now, v.Workload, v.Revision = time.Now(), s.workload, s.catalog.target
	candidate := kinds.Candidates(s.workload)
	for i := range views {
		view := &views[i]
		if view.Reason == v1.MemberDuplicate {
			continue
		}
		v.Members = append(v.Members, scheduler.Member{Cluster: view.Cluster, Contact: view.Contact, Problem: view.Problem, Clocks: view.Clocks})
		v.sightings = append(v.sightings, sighting{View: *view, ledger: view.Capacity})
		m, seen := &v.Members[len(v.Members)-1], &v.sightings[len(v.sightings)-1]
		if m.Contact != scheduler.Answering {
			continue
		}
		wanted := candidate(view.Cluster)
		if s.sight(m, seen, wanted); wanted && m.Contact == scheduler.Answering {
			s.prepareQuery(m, seen)
			m.LostRevisions = s.lostRevisions(seen)
			if missing, known := dependencies.Lacks(s.key, s.workload, *view); known {
				m.Lacks = missing
			} else {
				m.Contact, m.Problem = scheduler.Connecting, "looking for its local dependencies"
			}
		}
	}
	return v
}

func (s *subject) sight(m *scheduler.Member, seen *sighting, wanted bool) {
	object := seen.Objects.Get(s.key)
	seen.object = object
	s.sightPlaceholders(m, seen)
	if object == nil {
		if kinds.Of(s.workload).HasOrdinals {
			m.Pods = seen.Capacity.Pods(s.key) // A deleted set's pods hold their ordinals until they have stopped.
		}
		return
	}
	if buried, _ := seen.DeletionPending(object.HostUID); buried {
		m.Contact, m.Problem = scheduler.Unreadable, "the copy of a deleted workload of this name is being cleared away"
		return
	}
	if m.Copy, m.Conflict = object.AsCopyOf(s.workload, wanted); m.Copy != nil {
		seen.copy, m.Pods = object, seen.Capacity.Pods(s.key)
		if object.Managed && object.Revision != s.catalog.target {
			m.Copy.Unaffected = object.Fingerprint == s.catalog.variant(s.catalog.target, seen.Cluster).fingerprint
		}
	}
}

// sightPlaceholders also counts the pods of a ReplicaSet that has just been deleted, for they still hold quota.
func (s *subject) sightPlaceholders(m *scheduler.Member, seen *sighting) {
	switch p := seen.Objects.Get(s.placeholders); {
	case p != nil && p.Managed && p.Placeholders:
		seen.placeholders, m.Placeholders.Replicas = p, p.Replicas
	case p != nil, seen.object == nil:
		return
	}
	pods := seen.Capacity.Pods(s.placeholders)
	m.Placeholders.Pods = pods.Bound + pods.Terminating + int32(len(pods.Unschedulable))
}

// lostRevisions looks only at a member without replicas, and at the revisions with which a plan could start some there.
func (s *subject) lostRevisions(seen *sighting) (lost []string) {
	if seen.copy != nil && seen.copy.Replicas > 0 {
		return nil
	}
	names := []string{s.workload.WorkloadStatus().CurrentRevision}
	if seen.copy != nil {
		names = append(names, seen.copy.Revision)
	}
	for _, name := range names {
		if v := s.catalog.variant(name, seen.Cluster); name != "" && (v == nil || v.err != nil) {
			lost = append(lost, name)
		}
	}
	return lost
}

func (s *subject) prepareQuery(m *scheduler.Member, seen *sighting) {
	target := s.catalog.variant(s.catalog.target, seen.Cluster)
	if target.err != nil {
		m.BadOverride = target.err.Error()
	}
	roomRevision := protocol.RoomRevision(s.workload, s.catalog.target, seen.Name, seen.copy)
	predicted := cmp.Or(s.catalog.variant(roomRevision, seen.Cluster), target)
	seen.query = capacity.Query{WorkloadKey: s.key, Standby: s.placeholders, Requirements: predicted.shape, Autoscaling: seen.Cluster.Spec.NodeAutoscaling}
	if c := seen.copy; c != nil && c.Managed && kinds.Of(s.workload).ReplacesPods {
		midUpdate := s.workload.WorkloadStatus().Rollout != nil && (!c.Observed || c.Updated < c.Total)
		seen.query.Refit = c.Fingerprint != predicted.fingerprint || midUpdate
	}
}

// plan predicts room, decides, and reserves what was assigned. Plans that share ledgers must take turns.
func (s *subject) plan(v *survey) scheduler.Decision {
	for i := range v.sightings {
		if seen := &v.sightings[i]; seen.query.Requirements != nil {
			v.Members[i].Room = seen.ledger.Room(seen.query)
		}
	}
	decision := scheduler.Plan(v.Input)
	s.reserve(v, decision.Claims)
	return decision
}

func (s *subject) reserve(v *survey, claims []scheduler.Claim) {
	before := s.claimed
	s.claimed = make([]*capacity.Cache, 0, len(claims))
	for _, claim := range claims {
		seen, _ := v.find(claim.Member)
		if seen.query.Requirements == nil {
			continue
		}
		standby := capacity.Query{WorkloadKey: s.placeholders, Requirements: seen.query.Requirements, Autoscaling: seen.query.Autoscaling}
		seen.ledger.Reserve(standby, claim.Placeholders)
		seen.ledger.Reserve(seen.query, claim.Replicas)
		if s.claimed = append(s.claimed, seen.ledger); len(s.claimed) == 1 {
			s.priority = seen.ledger.Priority(seen.query.Requirements)
		}
	}
	for _, ledger := range before {
		if !slices.Contains(s.claimed, ledger) {
			s.release(ledger)
		}
	}
}

func (s *subject) release(ledger *capacity.Cache) {
	ledger.Reserve(capacity.Query{WorkloadKey: s.key}, 0)
	ledger.Reserve(capacity.Query{WorkloadKey: s.placeholders}, 0)
}
