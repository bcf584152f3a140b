package dependency

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"

	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// reason says why a workload needs an object. Where there are several, the last of these counts.
type reason int

const (
	// selecting is for a Service that selects the pods.
	selecting reason = iota + 1
	optional
	required
	included
	// local objects are never copied, and an earlier copy is left as it is.
	local
)

// usage is how a workload needs one object in one member.
type usage struct {
	reason reason
	// current is true if the revision about to be written needs the object.
	current bool
	// overrides are all those of the first revision that needs the object.
	overrides []v1.Override
	// overridesDigest identifies the overrides that change the object in this member. It is empty if none does.
	overridesDigest string
}

// revision holds the labels by which a Service selects one revision's pods.
type revision struct {
	name   string
	labels map[string]string
}

// needSet is what the revisions of a workload need in one member.
type needSet struct {
	usages    map[ref]usage
	revisions []revision
	warnings  []string
}

// lookups tell what a workload needs beyond what its own spec says.
type lookups struct {
	services    serviceIndex
	pullSecrets func(account string) []string
	// defaultPullSecrets are those of the host's default ServiceAccount.
	defaultPullSecrets []string
	// companions are the objects that have the label of the workload's application.
	companions sets.Set[ref]
}

func needsOf(w v1.Workload, revisions []render.Revision, cluster *v1.MemberCluster, lookup lookups) needSet {
	s := needSet{revisions: make([]revision, 0, len(revisions))}
	for i, rev := range revisions {
		add := func(r ref, why reason) { s.add(r, why, i == 0, rev, cluster) }
		pods := podspec.PodsOf(w, &rev.Template)
		s.revisions = append(s.revisions, revision{rev.Name, pods.Labels})

		for _, object := range w.WorkloadSpec().Dependencies.Local {
			add(refOf(object), local)
		}
		for _, object := range w.WorkloadSpec().Dependencies.Include {
			add(refOf(object), included)
		}
		for r := range lookup.companions {
			add(r, included)
		}
		for _, name := range lookup.services.selecting(w.GetNamespace(), pods.Labels) {
			add(ref{serviceKind, name}, selecting)
		}
		for _, r := range pods.References {
			if r.Optional {
				add(ref{r.GroupKind, r.Name}, optional)
			} else {
				add(ref{r.GroupKind, r.Name}, required)
			}
		}
		for r, u := range s.usages {
			if r.kind == accountKind && u.reason != local {
				for _, name := range lookup.pullSecrets(r.name) {
					add(ref{secretKind, name}, required)
				}
			}
		}
		if i == 0 {
			s.warnOfIneffectiveEntries(w, rev, cluster)
			s.warnOfDefaultAccount(&rev.Template.Spec, lookup.defaultPullSecrets)
		}
	}
	return s
}

// keepOnlyIncluded is for a member without a copy. It also drops the kinds that would attract requests there.
func (s *needSet) keepOnlyIncluded() {
	s.warnings = nil
	maps.DeleteFunc(s.usages, func(r ref, u usage) bool {
		return u.reason != included || podsRunWithout(r.kind) || r.kind.Group == "gateway.networking.k8s.io" || r.kind.Group == "route.openshift.io"
	})
}

func (s *needSet) add(r ref, why reason, current bool, rev render.Revision, cluster *v1.MemberCluster) {
	if r.createdByKubernetes() {
		return
	}
	u, known := s.usages[r]
	if !known {
		u = usage{current: current, overrides: rev.Overrides, overridesDigest: overridesDigestFor(r, rev.Overrides, cluster)}
	}
	if current || !u.current { // An older revision does not make an optional object a required one.
		u.reason = max(u.reason, why)
	}
	if s.usages == nil {
		s.usages = map[ref]usage{}
	}
	s.usages[r] = u
}

func (s *needSet) warnOfIneffectiveEntries(w v1.Workload, rev render.Revision, cluster *v1.MemberCluster) {
	for _, object := range w.WorkloadSpec().Dependencies.Include {
		if r := refOf(object); r.createdByKubernetes() {
			s.warnings = append(s.warnings, fmt.Sprintf("%s is not copied: each cluster makes its own", r))
		}
	}
	for i, override := range rev.Overrides {
		if override.Target == nil || digestOf(rev.Overrides[i:i+1], cluster) == "" {
			continue
		}
		targeted := false
		for r, u := range s.usages {
			targeted = targeted || u.reason != local && targets(override, r)
		}
		if !targeted {
			s.warnings = append(s.warnings, fmt.Sprintf("spec.overrides[%d] has no effect: %s is not copied with this workload",
				i, refOf(*override.Target)))
		}
	}
}

func targets(override v1.Override, r ref) bool {
	t := override.Target
	return t != nil && t.Name == r.name && t.Kind == r.kind.Kind && (t.APIVersion == "" || refOf(*t) == r)
}

func overridesDigestFor(r ref, overrides []v1.Override, cluster *v1.MemberCluster) string {
	var own []v1.Override
	for _, override := range overrides {
		if targets(override, r) {
			override.Target = nil
			own = append(own, override)
		}
	}
	return digestOf(own, cluster)
}

var noOverrides = render.Fingerprint(render.Revision{}, nil)

// digestOf is empty when none of the overrides applies in the member.
func digestOf(overrides []v1.Override, cluster *v1.MemberCluster) string {
	if len(overrides) > 0 {
		if digest := render.Fingerprint(render.Revision{Overrides: overrides}, cluster); digest != noOverrides {
			return digest
		}
	}
	return ""
}
