package workload

import (
	"maps"
	"slices"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// catalog holds a workload's revisions, each rendered once for all members that get the same.
type catalog struct {
	workload v1.Workload
	target   string
	known    map[string]*edition
	// stored finds a revision on the host.
	stored func(namespace, name string) (render.Revision, bool)
}

// edition is one revision, with what has been rendered of it.
type edition struct {
	render.Revision
	// plain serves every member whose copy no override changes.
	plain *rendering
	// common serves every member, where the revision has no overrides. Otherwise each has its own in byMember.
	common   *variant
	byMember map[string]*variant
}

// variant is one revision as one member gets it.
type variant struct {
	*rendering
	// fingerprint also covers the overrides of dependencies, so it may differ between members that share a rendering.
	fingerprint string
	// labels are the member's, by which the overrides were chosen.
	labels map[string]string
}

type rendering struct {
	base  *render.Base
	shape *capacity.PodRequirements
	// err says which override does not apply. Base and shape are nil then.
	err error
}

// update follows the host object. What a copy takes from outside the revision changes every rendering.
func (c *catalog) update(w v1.Workload) {
	old := c.workload
	c.workload = w // Even where nothing has changed, so that the older version can be freed.
	if old != nil && old.GetGeneration() == w.GetGeneration() && maps.Equal(old.GetLabels(), w.GetLabels()) &&
		maps.Equal(old.GetAnnotations(), w.GetAnnotations()) {
		return
	}
	if c.known == nil {
		c.known = map[string]*edition{}
	}
	for _, e := range c.known {
		*e = edition{Revision: e.Revision}
	}
	revision := render.RevisionOf(w)
	c.target = revision.Name
	c.known[revision.Name] = &edition{Revision: revision}
}

// edition returns nil for a revision that is lost.
func (c *catalog) edition(name string) *edition {
	if e := c.known[name]; e != nil || name == "" {
		return e
	}
	if revision, found := c.stored(c.workload.GetNamespace(), name); found {
		c.known[name] = &edition{Revision: revision}
	}
	return c.known[name]
}

// variant returns nil for a revision that is lost.
func (c *catalog) variant(name string, cluster *v1.MemberCluster) *variant {
	e := c.edition(name)
	if e == nil {
		return nil
	}
	if len(e.Overrides) == 0 {
		if e.common == nil {
			e.common = c.newVariant(e, cluster)
		}
		return e.common
	}
	if e.byMember == nil {
		e.byMember = map[string]*variant{}
	}
	if v := e.byMember[cluster.Name]; v == nil || !maps.Equal(v.labels, cluster.Labels) {
		e.byMember[cluster.Name] = c.newVariant(e, cluster)
	}
	return e.byMember[cluster.Name]
}

func (c *catalog) newVariant(e *edition, cluster *v1.MemberCluster) *variant {
	v := &variant{fingerprint: render.Fingerprint(e.Revision, cluster), labels: cluster.Labels}
	if !render.SharesBase(e.Revision, cluster) {
		v.rendering = c.render(e.Revision, cluster)
		return v
	}
	if e.plain == nil {
		e.plain = c.render(e.Revision, cluster)
	}
	v.rendering = e.plain
	return v
}

func (c *catalog) render(revision render.Revision, cluster *v1.MemberCluster) *rendering {
	base, err := render.NewBase(c.workload, revision, cluster)
	if err != nil {
		return &rendering{err: err}
	}
	return &rendering{base: base, shape: capacity.NewPodRequirements(c.workload.GetNamespace(), base.Template())}
}

// inUse names the revisions that a status refers to, the good one first and the newest last.
func inUse(status *v1.WorkloadStatus) []string {
	var names []string
	add := func(name string) {
		if name != "" && name != status.UpdateRevision && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	add(status.CurrentRevision)
	for i := range status.Clusters {
		add(status.Clusters[i].Revision)
	}
	if status.Rollout != nil {
		for _, update := range status.Rollout.Clusters {
			add(update.Revision)
		}
	}
	return append(names, status.UpdateRevision)
}

// keepOnly drops the other revisions from memory.
func (c *catalog) keepOnly(names []string) {
	maps.DeleteFunc(c.known, func(name string, _ *edition) bool { return name != c.target && !slices.Contains(names, name) })
}
