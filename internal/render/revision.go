package render

import (
	"encoding/json"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const suffixLength = 10

// Revision is the part of a workload that is rolled out in stages. Its name includes a hash of its content.
type Revision struct {
	Name      string                 `json:"-"`
	Template  corev1.PodTemplateSpec `json:"template"`
	Overrides []v1.Override          `json:"overrides,omitempty"`
}

// RevisionOf returns the revision that the workload's spec describes. It shares memory with the workload.
func RevisionOf(w v1.Workload) Revision {
	rev := Revision{Template: w.WorkloadSpec().Template, Overrides: w.WorkloadSpec().Overrides}
	rev.Name = derivedName(w.GetName(), "-", w.WorkloadKind(), setFields(&rev))
	return rev
}

// derivedName joins a name and a hash of the content into a name that also fits a label's value.
func derivedName(name, separator string, content ...any) string {
	if room := validation.LabelValueMaxLength - len(separator) - suffixLength; len(name) > room {
		// Names that differ only in the part cut off must get different hashes.
		content = append(content, name)
		name = strings.TrimRight(name[:room], ".-")
	}
	return name + separator + Digest(content...)[:suffixLength]
}

// Data returns the revision as a ControllerRevision holds it: {"spec":{"template":…,"overrides":…}}.
func (r Revision) Data() (runtime.RawExtension, error) {
	raw, err := json.Marshal(map[string]any{"spec": setFields(&r)})
	return runtime.RawExtension{Raw: raw}, err
}

// RevisionFrom reads a stored revision.
func RevisionFrom(stored *appsv1.ControllerRevision) (Revision, error) {
	var data struct {
		Spec *Revision `json:"spec"`
	}
	invalid, err := jsontree.Decode(stored.Data.Raw, &data)
	if len(invalid) > 0 {
		err = invalid[0]
	}
	if err != nil {
		return Revision{}, fmt.Errorf("reading ControllerRevision %s: %w", stored.Name, err)
	}
	if data.Spec == nil {
		return Revision{}, fmt.Errorf("reading ControllerRevision %s: its data has no spec", stored.Name)
	}
	data.Spec.Name = stored.Name
	return *data.Spec, nil
}

// Fingerprint is equal for two revisions when their templates, and their overrides for this member, are equal.
func Fingerprint(rev Revision, member *v1.MemberCluster) string {
	seen := Revision{Template: rev.Template}
	for _, override := range rev.Overrides {
		switch applies, err := appliesIn(override, member); {
		case err != nil: // Its bad selector concerns every member.
			seen.Overrides = append(seen.Overrides, override)
		case applies:
			override.Clusters, override.ClusterSelector = nil, nil
			seen.Overrides = append(seen.Overrides, override)
		}
	}
	return Digest(setFields(&seen))
}
