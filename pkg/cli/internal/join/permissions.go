package join

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// joinPermissions are what the operator needs in a member to make, update and prune an account.
var joinPermissions = []rule{
	{"", "namespaces", "get create"},
	{"", "serviceaccounts", "list create patch"},
	{"", "serviceaccounts/token", "create"},
	{"rbac.authorization.k8s.io", "clusterroles roles", "list create patch escalate bind"},
	{"rbac.authorization.k8s.io", "clusterrolebindings rolebindings", "list create patch delete"},
	{"admissionregistration.k8s.io", "validatingadmissionpolicies validatingadmissionpolicybindings", "list create patch delete"},
	{"scheduling.k8s.io", "priorityclasses", "create patch"},
}

// checkPermissions names each of the rights that the credentials lack.
func (c *memberClient) checkPermissions(ctx context.Context, permissions []rule) error {
	var missing []string
	for _, permission := range permissions {
		for resource := range strings.FieldsSeq(permission.resources) {
			verbs, err := c.deniedVerbs(ctx, permission.group, resource, strings.Fields(permission.verbs))
			if err != nil {
				return c.wrapError(err)
			}
			if len(verbs) > 0 {
				missing = append(missing, "  "+resource+": "+strings.Join(verbs, ", "))
			}
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("too few rights in the member at %s. These are missing:\n%s\nUse the credentials of its cluster administrator",
			c.address, strings.Join(missing, "\n"))
	}
	return nil
}

func (c *memberClient) deniedVerbs(ctx context.Context, group, resource string, verbs []string) ([]string, error) {
	resource, subresource, _ := strings.Cut(resource, "/")
	var denied []string
	for _, verb := range verbs {
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Group: group, Resource: resource, Subresource: subresource, Verb: verb}
		review, err := c.typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !review.Status.Allowed {
			denied = append(denied, verb)
		}
	}
	return denied, nil
}
