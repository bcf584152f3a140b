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

	namespace string
	load      revisionLoader
}

// revisionLoader finds a revision on the host.
type revisionLoader func(namespace, name string) (render.Revision, bool)

func newRevisionCache(namespace string, load revisionLoader) revisionCache {
	return revisionCache{namespace: namespace, load: load, byName: map[string]*cachedRevision{}}
}

// cachedRevision is one revision, with what has been rendered of it.
type cachedRevision struct {
	render.Revision
	// byOverrides and manifests are keyed by the two results of render.OverridesIn.
	byOverrides map[string]*memberRevision
	manifests   map[string]*renderedManifest
	// byMember saves matching the overrides again while a member's labels stay the same.
	byMember map[string]memberMatch
}

type memberMatch struct {
	labels map[string]string
	*memberRevision
}

// memberRevision is one revision as one member gets it. It is a protocol.Renderer, and is never modified.
type memberRevision struct {
	*renderedManifest
	// fingerprint also covers the overrides of dependencies, so it may differ between members that share a manifest.
	fingerprint string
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
	if old != nil && old.GetGeneration() == w.GetGeneration() && maps.Equal(old.GetLabels(), w.GetLabels()) &&
		maps.Equal(old.GetAnnotations(), w.GetAnnotations()) {
		c.workload = w // This lets the older version be freed.
		return
	}
	for _, r := range c.byName {
		*r = cachedRevision{Revision: r.Revision}
	}
	revision := render.RevisionOf(w)
	c.workload, c.target = w, revision.Name
	c.byName[revision.Name] = &cachedRevision{Revision: revision}
}

// get returns nil for a revision that is lost.
func (c *revisionCache) get(name string) *cachedRevision {
	if r := c.byName[name]; r != nil || name == "" {
		return r
	}
	if revision, found := c.load(c.namespace, name); found {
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
		return c.renderOnce(r, member)
	}
	match, found := r.byMember[member.Name]
	if !found || !maps.Equal(match.labels, member.Labels) {
		match = memberMatch{member.Labels, c.renderOnce(r, member)}
		if r.byMember == nil {
			r.byMember = map[string]memberMatch{}
		}
		r.byMember[member.Name] = match
	}
	return match.memberRevision
}

// renderOnce renders for the first member that has a set of overrides.
func (c *revisionCache) renderOnce(r *cachedRevision, member *v1.MemberCluster) *memberRevision {
	all, ofCopy := render.OverridesIn(r.Revision, member)
	if rendered := r.byOverrides[all]; rendered != nil {
		return rendered
	}
	if r.byOverrides == nil {
		r.byOverrides, r.manifests = map[string]*memberRevision{}, map[string]*renderedManifest{}
	}
	if r.manifests[ofCopy] == nil {
		r.manifests[ofCopy] = c.newManifest(r.Revision, member)
	}
	r.byOverrides[all] = &memberRevision{r.manifests[ofCopy], render.Fingerprint(r.Revision, member)}
	return r.byOverrides[all]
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
	manifest := r.base.Copy(w.Step, render.Marks{HostUID: w.Workload.GetUID(), HostGeneration: w.HostGeneration,
		HostVersion: w.Workload.GetResourceVersion(), Fingerprint: r.fingerprint})
	if w.LeaveRestart {
		manifest.LeaveRestart()
	}
	return manifest
}
