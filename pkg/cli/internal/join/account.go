package join

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	admissionac "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"
	schedulingv1ac "k8s.io/client-go/applyconfigurations/scheduling/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// labelAccount names the account that a member's object, or a Secret on the host, belongs to.
	labelAccount = "shoal.dev/account"
	// labelInclude, on a member's ClusterRole, adds its rules to Shoal's in the allowed namespaces.
	labelInclude = "shoal.dev/aggregate-to-member"
	// standbyPriority is below every ordinary pod, yet high enough for node autoscalers to add nodes for it.
	standbyPriority = -5
	policyDenial    = "Shoal may write only in the namespaces "
)

// account describes what one host has in a member: a service account and its grants.
//
// The ClusterRole that bears the account's name owns all the rest, and the account may delete it. That is how unjoin
// needs no credentials of the operator's, and how one command removes the account of a host that is gone.
type account struct {
	name        string
	allowed     allowance
	checkpoints bool
	// namespaceLabels are, by namespace, the labels to create it with.
	namespaceLabels map[string]map[string]string
}

func (a account) includeRoleName() string { return a.name + "-include" }

// root is the role that owns the other objects.
func (a account) root() *rbacv1ac.ClusterRoleApplyConfiguration {
	return rbacv1ac.ClusterRole(a.name).WithRules(policies(workRules)...)
}

// objects returns all but the root, in the order to apply them: what limits a grant comes before the grant.
func (a account) objects() []runtime.ApplyConfiguration {
	wide, renew := a.name+"-cluster", a.name+"-renew"
	subject := rbacv1ac.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(v1.SystemNamespace).WithName(a.name)
	objects := []runtime.ApplyConfiguration{
		corev1ac.ServiceAccount(a.name, v1.SystemNamespace).WithAutomountServiceAccountToken(false),
		rbacv1ac.ClusterRole(a.includeRoleName()).WithAggregationRule(rbacv1ac.AggregationRule().WithClusterRoleSelectors(
			metav1ac.LabelSelector().WithMatchLabels(map[string]string{labelInclude: "true"}))),
		rbacv1ac.ClusterRole(wide).WithRules(a.wideRules()...),
		a.policy(),
		admissionac.ValidatingAdmissionPolicyBinding(a.name).WithSpec(
			admissionac.ValidatingAdmissionPolicyBindingSpec().WithPolicyName(a.name).WithValidationActions(admissionv1.Deny)),
		rbacv1ac.ClusterRoleBinding(wide).WithRoleRef(roleRef("ClusterRole", wide)).WithSubjects(subject),
		rbacv1ac.Role(renew, v1.SystemNamespace).WithRules(rule{"", "serviceaccounts/token", "create"}.policy().WithResourceNames(a.name)),
		rbacv1ac.RoleBinding(renew, v1.SystemNamespace).WithRoleRef(roleRef("Role", renew)).WithSubjects(subject),
	}
	for _, role := range []string{a.name, a.includeRoleName()} {
		for _, namespace := range a.allowed.names {
			objects = append(objects, rbacv1ac.RoleBinding(role, namespace).WithRoleRef(roleRef("ClusterRole", role)).WithSubjects(subject))
		}
		if len(a.allowed.patterns) > 0 {
			objects = append(objects, rbacv1ac.ClusterRoleBinding(role).WithRoleRef(roleRef("ClusterRole", role)).WithSubjects(subject))
		}
	}
	return objects
}

func roleRef(kind, name string) *rbacv1ac.RoleRefApplyConfiguration {
	return rbacv1ac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind(kind).WithName(name)
}

func (a account) wideRules() []*rbacv1ac.PolicyRuleApplyConfiguration {
	rules := append(policies(clusterRules),
		rbacv1ac.PolicyRule().WithNonResourceURLs(probePaths...).WithVerbs("get"),
		rule{rbacv1.GroupName, "clusterroles", "delete"}.policy().WithResourceNames(a.name),
	)
	if a.checkpoints {
		rules = append(rules, policies(checkpointRules)...)
	}
	return rules
}

// policy keeps the account's writes to the allowed namespaces where RBAC cannot: new namespaces, and all under a pattern.
func (a account) policy() *admissionac.ValidatingAdmissionPolicyApplyConfiguration {
	writes := func(scope admissionv1.ScopeType, group, resource string) *admissionac.NamedRuleWithOperationsApplyConfiguration {
		return admissionac.NamedRuleWithOperations().WithOperations(admissionv1.Create, admissionv1.Update, admissionv1.Delete).
			WithScope(scope).WithAPIGroups(group).WithAPIVersions("*").WithResources(resource)
	}
	const (
		isRenewal = `request.resource.resource == "serviceaccounts" && request.?subResource.orValue("") == "token" && ` +
			`request.namespace == "` + v1.SystemNamespace + `"`
		isLeaving = `request.resource.resource == "clusterroles"`
	)
	return admissionac.ValidatingAdmissionPolicy(a.name).WithSpec(admissionac.ValidatingAdmissionPolicySpec().
		WithFailurePolicy(admissionv1.Fail).
		WithMatchConstraints(admissionac.MatchResources().WithResourceRules(
			writes(admissionv1.NamespacedScope, "*", "*/*"),
			writes(admissionv1.ClusterScope, "", "namespaces"),
			writes(admissionv1.ClusterScope, rbacv1.GroupName, "clusterroles").WithResourceNames(a.name),
		)).
		WithMatchConditions(admissionac.MatchCondition().WithName("shoal").WithExpression(
			fmt.Sprintf(`request.userInfo.username == "system:serviceaccount:%s:%s"`, v1.SystemNamespace, a.name))).
		WithVariables(admissionac.Variable().WithName("target").WithExpression(
			`request.resource.resource == "namespaces" ? string(object.metadata.name) : request.?namespace.orValue("")`)).
		WithValidations(
			admissionac.Validation().
				WithExpression(fmt.Sprintf("(%s) || %s || %s", isRenewal, isLeaving, a.allowed.cel("variables.target"))).
				WithMessage(policyDenial+strings.Join(a.allowed.all(), ", ")+"; run 'shoal join' again to change them"),
			// Any other way could have the garbage collector remove this policy while the role still counts.
			admissionac.Validation().
				WithExpression(fmt.Sprintf(`!(%s) || request.options.?propagationPolicy.orValue("") == "Background"`, isLeaving)).
				WithMessage("Shoal may delete its role only in the background"),
		))
}

// standbyClass is shared by all hosts' accounts, each of which is one of its owners.
func standbyClass() *schedulingv1ac.PriorityClassApplyConfiguration {
	return schedulingv1ac.PriorityClass(v1.StandbyPriorityClass).WithValue(standbyPriority).WithPreemptionPolicy(corev1.PreemptNever).
		WithDescription("Placeholders that keep room for Shoal's Warm standby, and give way to any other pod.")
}
