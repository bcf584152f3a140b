package importer

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// memberSet is a set of member clusters: those that meet all of its conditions. The zero value holds every member.
type memberSet struct {
	// listed limits the set to names, which is sorted and may be empty.
	listed bool
	names  []string
	// except is sorted, and empty in a listed set.
	except []string
	// selector is nil where it would match all.
	selector *metav1.LabelSelector
}

func membersNamed(names ...string) memberSet {
	return memberSet{listed: true, names: sortedSet(names)}
}

func membersSelected(selector *metav1.LabelSelector) memberSet {
	if selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return memberSet{}
	}
	return memberSet{selector: selector}
}

func sortedSet(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (m memberSet) isEmpty() bool { return m.listed && len(m.names) == 0 }

// isExact is true of a set that is known without knowing the fleet.
func (m memberSet) isExact() bool { return m.listed && m.selector == nil }

// mayContain is true if the member is in the set, given that it has the right labels.
func (m memberSet) mayContain(name string) bool {
	_, in := slices.BinarySearch(m.names, name)
	_, out := slices.BinarySearch(m.except, name)
	return (in || !m.listed) && !out
}

func (m memberSet) intersect(other memberSet) memberSet {
	both := memberSet{listed: m.listed || other.listed, selector: bothSelectors(m.selector, other.selector)}
	if both.listed {
		both.names = slices.DeleteFunc(sortedSet(slices.Concat(m.names, other.names)), func(name string) bool {
			return !m.mayContain(name) || !other.mayContain(name)
		})
	} else {
		both.except = sortedSet(slices.Concat(m.except, other.except))
	}
	return both
}

// covers is true if every member of other is sure to be in m.
func (m memberSet) covers(other memberSet) bool {
	return other.isEmpty() || m.intersect(other).String() == other.String()
}

func bothSelectors(a, b *metav1.LabelSelector) *metav1.LabelSelector {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	both := b.DeepCopy()
	for _, key := range sortedKeys(a.MatchLabels) {
		if value, set := both.MatchLabels[key]; set && value != a.MatchLabels[key] {
			both.MatchExpressions = append(both.MatchExpressions, requirement(key, metav1.LabelSelectorOpIn, a.MatchLabels[key]))
			continue
		}
		both.MatchLabels = labels.Merge(both.MatchLabels, labels.Set{key: a.MatchLabels[key]})
	}
	for _, wanted := range a.MatchExpressions {
		if !slices.ContainsFunc(both.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.String() == wanted.String() }) {
			both.MatchExpressions = append(both.MatchExpressions, wanted)
		}
	}
	return both
}

func requirement(key string, operator metav1.LabelSelectorOperator, values ...string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values}
}

func (m memberSet) String() string {
	text := "all members"
	switch {
	case m.isEmpty():
		return "no member"
	case m.listed:
		text = strings.Join(m.names, ", ")
	case len(m.except) > 0:
		text += " but " + strings.Join(m.except, ", ")
	}
	if m.selector != nil {
		text += " with " + metav1.FormatLabelSelector(m.selector)
	}
	return text
}

// asSelector writes a set as one selector. Names can be part of that only by way of a label.
func (m memberSet) asSelector(at location) *metav1.LabelSelector {
	byName := requirement(corev1.LabelMetadataName, metav1.LabelSelectorOpNotIn, m.except...)
	if m.listed {
		byName = requirement(corev1.LabelMetadataName, metav1.LabelSelectorOpIn, m.names...)
	}
	if len(byName.Values) == 0 {
		return bothSelectors(m.selector, &metav1.LabelSelector{})
	}
	at.warn("Shoal can say %q only with a selector; first give each of %s the label %s=ITS-NAME", m, strings.Join(byName.Values, ", "), byName.Key)
	return bothSelectors(m.selector, &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{byName}})
}

// checkedSelector is membersSelected for a selector that the user wrote. It reports an invalid one.
func checkedSelector(at location, selector *metav1.LabelSelector) memberSet {
	if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		at.fail("%v", err)
	}
	return membersSelected(selector)
}
