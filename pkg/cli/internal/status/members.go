package status

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// ListMembers returns the MemberClusters, sorted by name.
func ListMembers(ctx context.Context, host client.Reader) ([]v1.MemberCluster, error) {
	var list v1.MemberClusterList
	if err := host.List(ctx, &list); err != nil {
		return nil, err
	}
	return SortMembers(list.Items), nil
}

// SortMembers sorts members by name, in place, and returns them.
func SortMembers(members []v1.MemberCluster) []v1.MemberCluster {
	slices.SortFunc(members, func(a, b v1.MemberCluster) int { return strings.Compare(a.Name, b.Name) })
	return members
}

// FindMember returns the member of that name, or an error that lists those that exist.
func FindMember(members []v1.MemberCluster, name string) (*v1.MemberCluster, error) {
	names := make([]string, len(members))
	for i := range members {
		if members[i].Name == name {
			return &members[i], nil
		}
		names[i] = members[i].Name
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("there is no member %q, nor any other; add one with 'shoal join'", name)
	}
	return nil, fmt.Errorf("there is no member %q; the members are %s", name, util.JoinList(names, 100))
}

// CheckMemberNames returns an error, prefixed with the flag or field that gave the names, if one of them is no member's.
func CheckMemberNames(source string, members []v1.MemberCluster, names []string) error {
	for _, name := range names {
		if _, err := FindMember(members, name); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
	}
	return nil
}

// Drained is true once the controller has seen that no pod is left in the member. The taint only requests the drain.
func Drained(m *v1.MemberCluster) bool {
	c := meta.FindStatusCondition(m.Status.Conditions, v1.ConditionDrained)
	return c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration == m.Generation
}

// Tags lists what the operator has set on the member: its taints, and whether it is suspended.
func Tags(m *v1.MemberCluster) (tags []string) {
	for _, taint := range m.Spec.Taints {
		if taint.Key == v1.TaintDrained && !Drained(m) {
			tags = append(tags, "draining")
		} else if word, ours := strings.CutPrefix(taint.Key, v1.GroupVersion.Group+"/"); ours {
			tags = append(tags, word)
		} else {
			tags = append(tags, taint.ToString())
		}
	}
	if m.Spec.Suspend {
		tags = append(tags, "suspended")
	}
	return tags
}
