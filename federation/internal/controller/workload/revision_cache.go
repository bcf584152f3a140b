package workload

import (
	"maps"
	"slices"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// revisionCache holds a workload's revisions. It renders each once for all members that get the same manifest.
type revisionCache struct {
	workload v1.Workload
	// target names the revision that the workload's spec describes.
	target string
	byName map[string]*cachedRevision
	// load finds a revision on the host.
	load func(namespace, name string) (render.Revision, bool)
}

// cachedRevision is one revision, with what has been rendered of it.
type cachedRevision struct {
	render.Revision
	// plain serves every member whose copy no override changes.
	plain *renderedManifest
	// common serves every member if the revision has no overrides. Otherwise each has its own in byMember.
	common   *memberRevision
	byMember map[string]*memberRevision
}

// memberRevision is one revision as one member gets it. It is a protocol.Renderer, and is never modified.
type memberRevision struct {
	*renderedManifest
	// fingerprint also covers the overrides of dependencies, so it may differ between members that share a manifest.
	fingerprint string
	// labels are the member's, by which the overrides were chosen.
	labels map[string]string
}

type renderedManifest struct {
	base         *render.Base
	requirements *capacity.PodRequirements
	// err says which override does not apply. The other fields are nil then.
	err error
}

// update discards all that is rendered when the workload changes, because a copy also takes fields from outside its revision.
func (c *revisionCache) update(w v1.Workload) {
	old := c.workload
	c.workload = w // This lets the older version be freed, even where nothing has changed.
	if old != nil && old.GetGeneration() == w.GetGeneration() && maps.Equal(old.GetLabels(), w.GetLabels()) &&
		maps.Equal(old.GetAnnotations(), w.GetAnnotations()) {
		return
	}
	if c.byName == nil {
		c.byName = map[string]*cachedRevision{}
	}
	for _, r := range c.byName {
		*r = cachedRevision{Revision: r.Revision}
	}
	revision := render.RevisionOf(w)
	c.target = revision.Name
	c.byName[revision.Name] = &cachedRevision{Revision: revision}
}

// get returns nil for a revision that is lost.
func (c *revisionCache) get(name string) *cachedRevision {
	if r := c.byName[name]; r != nil || name == "" {
		return r
	}
	if revision, found := c.load(c.workload.GetNamespace(), name); found {
		c.byName[name] = &cachedRevision{Revision: revision}
	}
	return c.byName[name]
}

// render returns nil for a revision that is lost.
func (c *revisionCache) render(name string, member *v1.MemberCluster) *memberRevision {
	r := c.get(name)
	if r == nil {
		return nil
	}
	if len(r.Overrides) == 0 {
		if r.common == nil {
			r.common = c.newMemberRevision(r, member)
		}
		return r.common
	}
	if r.byMember == nil {
		r.byMember = map[string]*memberRevision{}
	}
	if cached := r.byMember[member.Name]; cached == nil || !maps.Equal(cached.labels, member.Labels) {
		r.byMember[member.Name] = c.newMemberRevision(r, member)
	}
	return r.byMember[member.Name]
}

func (c *revisionCache) newMemberRevision(r *cachedRevision, member *v1.MemberCluster) *memberRevision {
	rendered := &memberRevision{fingerprint: render.Fingerprint(r.Revision, member), labels: member.Labels}
	if !render.SharesBase(r.Revision, member) {
		rendered.renderedManifest = c.newManifest(r.Revision, member)
		return rendered
	}
	if r.plain == nil {
		r.plain = c.newManifest(r.Revision, member)
	}
	rendered.renderedManifest = r.plain
	return rendered
}

func (c *revisionCache) newManifest(revision render.Revision, member *v1.MemberCluster) *renderedManifest {
	base, err := render.NewBase(c.workload, revision, member)
	if err != nil {
		return &renderedManifest{err: err}
	}
	return &renderedManifest{base: base, requirements: capacity.NewPodRequirements(c.workload.GetNamespace(), base.Template())}
}

// keepOnly drops the other revisions from memory.
func (c *revisionCache) keepOnly(names []string) {
	maps.DeleteFunc(c.byName, func(name string, _ *cachedRevision) bool { return name != c.target && !slices.Contains(names, name) })
}

// usable is false if the revision is lost, or if one of its overrides does not apply.
func (r *memberRevision) usable() bool { return r != nil && r.err == nil }

func (r *memberRevision) CopyIntent(step scheduler.Step) string { return r.base.Intent(step) }

func (r *memberRevision) PlaceholdersIntent(w v1.Workload, replicas int32) string {
	return render.Placeholders(w, r.base, replicas).Intent()
}

func (r *memberRevision) Manifest(w *protocol.Write) render.Manifest {
	if w.Placeholders {
		return render.Placeholders(w.Workload, r.base, w.Step.Placeholders)
	}
	return r.base.Copy(w.Step, render.Marks{HostUID: w.Workload.GetUID(), HostGeneration: w.HostGeneration, Fingerprint: r.fingerprint})
}
