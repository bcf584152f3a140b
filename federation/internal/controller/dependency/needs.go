package dependency

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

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

// use is how a workload needs one object in one member.
type use struct {
	reason reason
	// current is true when the revision about to be written needs the object.
	current bool
	// overrides are all those of the first revision that needs it, and variant a digest of the ones that change it in
	// this member, if any do.
	overrides []v1.Override
	variant   string
}

// revision is what a Service can tell of the pods of one revision.
type revision struct {
	name   string
	labels map[string]string
}

// survey is what the revisions of a workload need in one member.
type survey struct {
	uses      map[ref]use
	revisions []revision
	warnings  []string
}

// surroundings tell what a workload needs beyond what its own spec says.
type surroundings struct {
	services    serviceIndex
	pullSecrets func(account string) []string
}

func surveyOf(w v1.Workload, revisions []render.Revision, cluster *v1.MemberCluster, around surroundings) survey {
	s := survey{revisions: make([]revision, 0, len(revisions))}
	for i, rev := range revisions {
		add := func(r ref, why reason) { s.add(r, why, i == 0, rev, cluster) }
		template := templateIn(cluster, w, rev)
		pod, labels := template.Spec, template.Labels
		if set, stateful := w.(*v1.FleetStatefulSet); stateful {
			labels = setLabels(set.Name, labels)
			pod.Volumes = unclaimed(pod.Volumes, set.Spec.VolumeClaimTemplates)
			if set.Spec.ServiceName != "" {
				add(ref{serviceKind, set.Spec.ServiceName}, required)
			}
		}
		s.revisions = append(s.revisions, revision{rev.Name, labels})

		for _, object := range w.WorkloadSpec().Dependencies.Local {
			add(refOf(object), local)
		}
		for _, object := range w.WorkloadSpec().Dependencies.Include {
			add(refOf(object), included)
		}
		for _, name := range around.services.selecting(w.GetNamespace(), labels) {
			add(ref{serviceKind, name}, selecting)
		}
		refFinder(func(r ref, isOptional bool) {
			if isOptional {
				add(r, optional)
			} else {
				add(r, required)
			}
		}).pod(&pod)
		for r, u := range s.uses {
			if r.kind == accountKind && u.reason != local {
				for _, name := range around.pullSecrets(r.name) {
					add(ref{secretKind, name}, required)
				}
			}
		}
		if i == 0 {
			s.warnOfIdleEntries(w, rev, cluster)
		}
	}
	return s
}

func (s *survey) add(r ref, why reason, current bool, rev render.Revision, cluster *v1.MemberCluster) {
	if r.everyClustersOwn() {
		return
	}
	u, known := s.uses[r]
	if !known {
		u = use{current: current, overrides: rev.Overrides, variant: variantOf(r, rev.Overrides, cluster)}
	}
	if current || !u.current { // An older revision does not make an optional object a required one.
		u.reason = max(u.reason, why)
	}
	if s.uses == nil {
		s.uses = map[ref]use{}
	}
	s.uses[r] = u
}

func (s *survey) warnOfIdleEntries(w v1.Workload, rev render.Revision, cluster *v1.MemberCluster) {
	for _, object := range w.WorkloadSpec().Dependencies.Include {
		if r := refOf(object); r.everyClustersOwn() {
			s.warnings = append(s.warnings, fmt.Sprintf("%s is not copied: each cluster makes its own", r))
		}
	}
	for i, override := range rev.Overrides {
		if override.Target == nil || digestOf(rev.Overrides[i:i+1], cluster) == "" {
			continue
		}
		targeted := false
		for r, u := range s.uses {
			targeted = targeted || u.reason != local && targets(override, r)
		}
		if !targeted {
			s.warnings = append(s.warnings, fmt.Sprintf("spec.overrides[%d] has no effect: %s is not copied with this workload",
				i, refOf(*override.Target)))
		}
	}
}

// templateIn falls back on the template as written where an override fails, which the workload reports itself.
func templateIn(cluster *v1.MemberCluster, w v1.Workload, rev render.Revision) *corev1.PodTemplateSpec {
	if !render.SharesBase(rev, cluster) {
		if base, err := render.NewBase(w, rev, cluster); err == nil {
			return base.Template()
		}
	}
	return &rev.Template
}

// unclaimed leaves out the volumes that a StatefulSet replaces with claims of its own.
func unclaimed(volumes []corev1.Volume, claims []corev1.PersistentVolumeClaim) []corev1.Volume {
	return slices.DeleteFunc(slices.Clone(volumes), func(volume corev1.Volume) bool {
		return slices.ContainsFunc(claims, func(claim corev1.PersistentVolumeClaim) bool { return claim.Name == volume.Name })
	})
}

func targets(override v1.Override, r ref) bool {
	t := override.Target
	return t != nil && t.Name == r.name && t.Kind == r.kind.Kind && (t.APIVersion == "" || refOf(*t) == r)
}

func variantOf(r ref, overrides []v1.Override, cluster *v1.MemberCluster) string {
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
