package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"shoal.dev/shoal/internal/podspec"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// numberedOverride is an override with its place in spec.overrides.
type numberedOverride struct {
	v1.Override
	index int
}

func (o numberedOverride) wrapError(cause error) error {
	return fmt.Errorf("spec.overrides[%d]: %w", o.index, cause)
}

func targetsCopy(target *v1.ObjectRef) bool { return target == nil }

func overridesFor(rev Revision, member *v1.MemberCluster, wanted func(*v1.ObjectRef) bool) ([]numberedOverride, error) {
	var found []numberedOverride
	for i, override := range rev.Overrides {
		if !wanted(override.Target) {
			continue
		}
		numbered := numberedOverride{override, i}
		applies, err := appliesIn(override, member)
		if err != nil {
			return nil, numbered.wrapError(err)
		}
		if applies {
			found = append(found, numbered)
		}
	}
	return found, nil
}

// OverridesIn identifies the overrides that apply in a member. Members for which all is equal have the same Fingerprint,
// and those for which ofCopy is equal have the same Base.
func OverridesIn(rev Revision, member *v1.MemberCluster) (all, ofCopy string) {
	for i, override := range rev.Overrides {
		if applies, err := appliesIn(override, member); applies || err != nil {
			all += strconv.Itoa(i) + ","
			if targetsCopy(override.Target) {
				ofCopy += strconv.Itoa(i) + ","
			}
		}
	}
	return all, ofCopy
}

func appliesIn(override v1.Override, member *v1.MemberCluster) (bool, error) {
	if override.ClusterSelector == nil {
		return slices.Contains(override.Clusters, member.Name), nil
	}
	selector, err := metav1.LabelSelectorAsSelector(override.ClusterSelector)
	if err != nil {
		return false, fmt.Errorf("clusterSelector: %w", err)
	}
	return selector.Matches(labels.Set(member.Labels)), nil
}

func setRegistry(pod *corev1.PodSpec, registry string) {
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			containers[i].Image = withRegistry(containers[i].Image, registry)
		}
	}
}

func withRegistry(image, registry string) string {
	if image == "" {
		return ""
	}
	_, rest := podspec.CutRegistry(image)
	return strings.TrimSuffix(registry, "/") + "/" + rest
}
