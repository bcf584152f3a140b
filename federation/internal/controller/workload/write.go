package workload

import (
	"context"
	"fmt"
	"time"

	"shoal.dev/shoal/federation/internal/updater"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/scheduler"
)

// write sends the steps that differ from what the members have. It returns when to try again.
func (s *state) write(ctx context.Context, v *survey, decision *scheduler.Decision) (retryAt time.Time, err error) {
	var writes []*protocol.Write
	for _, step := range decision.Steps {
		seen, _ := v.find(step.Member)
		if seen.copy != nil {
			s.notesOn(seen.Name).quotaRetry = step.QuotaRetry
		}
		if w := s.placeholdersWrite(seen, step); w != nil {
			writes = append(writes, w)
		}
		if w := s.copyWrite(seen, step, decision.HostGeneration); w != nil {
			writes = append(writes, w)
		}
	}
	retryAt = s.writes.Dispatch(v.Now, v.Members, writes, func() bool {
		if !s.memory.Storable() {
			return false
		}
		err = s.store(ctx)
		return err == nil
	})
	return retryAt, err
}

// copyWrite returns nil where the copy is to be left as it is for now.
func (s *state) copyWrite(seen *sighting, step scheduler.Step, generation int64) *protocol.Write {
	from := seen.copy
	if step.Remove {
		w, _ := protocol.ForStep(step, from, "")
		if w == nil {
			return nil
		}
		return s.errand(w, seen.View, updater.Delete{KeepDependents: kinds.OfNative(s.key.Kind).HasOrdinals}, eventDelete)
	}

	v := s.subject.catalog.variant(step.Revision, seen.Cluster)
	marks := render.Marks{HostUID: s.memory.Stored.GetUID(), HostGeneration: generation}
	if v == nil || v.err != nil {
		return s.scaleWrite(seen, step, marks)
	}

	w, change := protocol.ForStep(step, from, v.base.Intent(step))
	if w == nil {
		return s.stuckPodWrite(seen, step)
	}
	if step.AfterDependencies && s.arrivals.awaited(seen.Name) {
		return nil
	}
	marks.Fingerprint = v.fingerprint
	manifest := func() render.Manifest { return v.base.Copy(step, marks) }
	switch change {
	case protocol.Create:
		return s.errand(w, seen.View, updater.Apply{Manifest: manifest, NamespaceLabels: s.c.host.namespaceLabels}, eventCreate)
	case protocol.Adopt:
		return s.errand(w, seen.View, updater.Adopt{Manifest: manifest}, eventAdopt)
	default:
		return s.errand(w, seen.View, updater.Apply{Manifest: manifest}, eventUpdate)
	}
}

// scaleWrite is for a copy whose revision cannot be rendered, so that only its count and ordinals can follow the step.
func (s *state) scaleWrite(seen *sighting, step scheduler.Step, marks render.Marks) *protocol.Write {
	from := seen.copy
	if from == nil || !from.Managed || !step.Force && from.Replicas == step.Replicas && from.FirstOrdinal == step.FirstOrdinal {
		return nil
	}
	w, _ := protocol.ForStep(step, from, fmt.Sprint("scale ", step.Replicas))
	return s.errand(w, seen.View, updater.Scale{Step: step, Marks: marks}, eventUpdate)
}

func (s *state) stuckPodWrite(seen *sighting, step scheduler.Step) *protocol.Write {
	w := protocol.ForStuckPod(step, seen.copy)
	if w == nil {
		return nil
	}
	name := fmt.Sprintf("%s-%d", s.key.Name, step.DeletePod.Ordinal)
	return s.errand(w, seen.View, updater.DeleteStuckPod{Name: name, Revision: step.DeletePod.Revision}, "")
}

// placeholdersWrite replaces placeholders of another size or owner, for a ReplicaSet changes no pod that it has.
func (s *state) placeholdersWrite(seen *sighting, step scheduler.Step) *protocol.Write {
	from := seen.placeholders
	write := func(intent string, action updater.Action) *protocol.Write {
		return s.errand(protocol.ForPlaceholders(step, from, intent), seen.View, action, "")
	}
	if step.Placeholders == 0 {
		if from == nil {
			return nil
		}
		return write("remove", updater.Delete{})
	}
	v := s.subject.catalog.variant(step.Revision, seen.Cluster)
	if v == nil || v.err != nil {
		return nil
	}
	manifest := render.Placeholders(s.memory.Stored, v.base, step.Placeholders)
	if from != nil && from.Intent == manifest.Intent() {
		return nil
	}
	if from != nil && from.Intent != render.Placeholders(s.memory.Stored, v.base, from.Replicas).Intent() {
		return write("remove", updater.Delete{})
	}
	return write(manifest.Intent(), updater.Apply{Manifest: func() render.Manifest { return manifest }, NamespaceLabels: s.c.host.namespaceLabels})
}
