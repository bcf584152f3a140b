package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/federation/internal/member"
	"shoal.dev/shoal/federation/internal/render"
	"shoal.dev/shoal/federation/internal/updater"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// order is a write that a plan calls for.
type order struct {
	track  *track
	flight *flight
	intent string
}

// write sends the steps that differ from what the members have: at once where that is safe, else once the status is
// stored.
func (s *state) write(ctx context.Context, v *survey, decision *scheduler.Decision) (retryAt time.Time, err error) {
	var afterStatus []order
	wanted := make(map[*track]bool, len(decision.Steps))
	send := func(o order) { retryAt = earliest(retryAt, s.submit(o.track, o.flight, o.intent)) }
	for _, step := range decision.Steps {
		seen, m := v.find(step.Member)
		if seen.copy != nil {
			nudge, next := s.track(seen.Name, false).nudge(m, v.Now)
			step.Force, retryAt = step.Force || nudge, earliest(retryAt, next)
		}
		if o, needed := s.orderPlaceholders(seen, step); needed {
			wanted[o.track] = true
			send(o)
		}
		o, needed := s.orderCopy(seen, step, decision.HostGeneration)
		if !needed {
			continue
		}
		if wanted[o.track] = true; !step.AfterStatus {
			send(o)
		} else if o.track.flight == nil {
			afterStatus = append(afterStatus, o)
		}
	}
	for at, t := range s.writes {
		if seen, _ := v.find(at.member); seen == nil && t.flight == nil {
			delete(s.writes, at)
		} else if !wanted[t] {
			t.rejection = ""
		}
	}

	if len(afterStatus) == 0 || s.provisional {
		return retryAt, nil
	}
	if err := s.store(ctx); err != nil {
		return retryAt, err
	}
	for _, o := range afterStatus {
		send(o)
	}
	return retryAt, nil
}

func (s *state) orderCopy(seen *sighting, step scheduler.Step, generation int64) (o order, needed bool) {
	from := seen.copy
	f := &flight{Write: updater.Write{Member: seen.View, Key: s.key, From: from, Strict: step.Shrinks}, replicas: step.Replicas, event: eventUpdate}
	if step.Remove {
		f.Action, f.event = updater.Delete{KeepDependents: s.key.Kind == member.StatefulSet}, eventDelete
		return order{s.track(seen.Name, false), f, "remove"}, from != nil
	}

	catalog := &s.subject.catalog
	v := catalog.variant(step.Revision, seen.Cluster)
	if (v == nil || v.err != nil) && (from == nil || from.Replicas == 0) {
		step.Revision = catalog.target // The good revision is lost, and nothing runs here that could be kept instead.
		v = catalog.variant(step.Revision, seen.Cluster)
	}
	marks := render.Marks{HostUID: s.stored.GetUID(), HostGeneration: generation}
	if v == nil || v.err != nil {
		f.Action = updater.Scale{Step: step, Marks: marks}
		needed = from != nil && from.Managed && (step.Force || from.Replicas != step.Replicas || from.FirstOrdinal != step.FirstOrdinal)
		return order{s.track(seen.Name, false), f, fmt.Sprint("scale ", step.Replicas)}, needed
	}

	marks.Fingerprint = v.fingerprint
	manifest := func() render.Manifest { return v.base.Copy(step, marks) }
	o = order{s.track(seen.Name, false), f, v.base.Intent(step)}
	switch {
	case from == nil:
		f.Action, f.event = updater.Apply{Manifest: manifest, NamespaceLabels: s.c.host.namespaceLabels}, eventCreate
	case !from.Managed:
		f.Action, f.event = updater.Adopt{Manifest: manifest}, eventAdopt
	case step.Force || from.Intent != o.intent:
		f.Action = updater.Apply{Manifest: manifest}
	default:
		pod, stuck := s.stuckPod(seen)
		f.Action, f.Strict, f.event = pod, true, ""
		return order{o.track, f, "delete " + pod.Name}, stuck
	}
	startsPods := from == nil || step.Replicas > from.Replicas || step.Revision != from.Revision
	if arrival, declared := s.arrivals.Members[seen.Name]; startsPods && declared && !arrival.Ready && !step.Shrinks {
		return o, false
	}
	return o, true
}

// stuckPod finds a StatefulSet's pod that is not Ready, and not of the revision that its ordinal should have. In a
// fenced member it finds any: under OrderedReady a zeroed set stops at its first pod that cannot end, and the others
// would start again with their nodes.
func (s *state) stuckPod(seen *sighting) (updater.DeleteStuckPod, bool) {
	c := seen.copy
	set, ok := s.stored.(*v1.FleetStatefulSet)
	if !ok || !c.Observed {
		return updater.DeleteStuckPod{}, false
	}
	zeroed := c.Replicas == 0 && slices.ContainsFunc(seen.Cluster.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintFenced })
	if !zeroed && (set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType || c.Ready >= c.Replicas) {
		return updater.DeleteStuckPod{}, false
	}
	for _, pod := range seen.Ledger.StatefulPods(s.key) {
		index := pod.Ordinal - c.FirstOrdinal
		right := pod.Revision == c.UpdatePodRevision || index < c.Partition && pod.Revision == c.CurrentPodRevision
		if !pod.Ready && !pod.Terminating && (zeroed || !right && index >= 0 && index < c.Replicas) {
			return updater.DeleteStuckPod{Name: pod.Name, Revision: pod.Revision}, true
		}
	}
	return updater.DeleteStuckPod{}, false
}

// orderPlaceholders replaces placeholders of another size or owner, for a ReplicaSet changes no pod that it has.
func (s *state) orderPlaceholders(seen *sighting, step scheduler.Step) (o order, needed bool) {
	from := seen.placeholders
	v := s.subject.catalog.variant(step.Revision, seen.Cluster)
	if from == nil && step.Placeholders == 0 {
		return o, false
	}
	f := &flight{Write: updater.Write{Member: seen.View, Key: s.subject.placeholders, From: from, Action: updater.Delete{}}}
	o = order{s.track(seen.Name, true), f, "remove"}
	if step.Placeholders == 0 || v == nil || v.err != nil {
		return o, from != nil && step.Placeholders == 0
	}
	if from != nil && from.Intent != render.Placeholders(s.stored, v.base, from.Replicas).Intent() {
		return o, true
	}
	manifest := render.Placeholders(s.stored, v.base, step.Placeholders)
	f.Action = updater.Apply{Manifest: func() render.Manifest { return manifest }, NamespaceLabels: s.c.host.namespaceLabels}
	o.intent = manifest.Intent()
	return o, from == nil || from.Intent != o.intent
}
